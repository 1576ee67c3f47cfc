#include "harness/fuzz/traits.hpp"

#include <nlohmann/json.hpp>

#include "harness/cases/read_input.hpp"
#include "harness/fuzz/resize.hpp"
#include "harness/fuzz/write_case.hpp"

namespace opdiff {
namespace {

using Traits = std::vector<Trait>;

void make_f32(Sketch& sketch) {
  for (SketchInput& input : sketch.inputs) {
    if (input.dtype == sketch.dtype && sketch.spec_of(input).role != InputSpec::Role::index) input.dtype = DType::f32;
  }
  sketch.dtype = DType::f32;
}

bool has_another_dtype(const Sketch& sketch, const SketchInput& input) {
  return sketch.spec_of(input).any_float && input.dtype != sketch.dtype;
}

// All at once, since a norm's parameters must share theirs.
void add_mixed_dtypes(const Sketch& sketch, Traits& traits) {
  std::string text;
  for (const SketchInput& input : sketch.inputs) {
    if (!has_another_dtype(sketch, input)) continue;
    text += fmt::format("{}{} in {}", text.empty() ? "" : " and ", input.name, name_of(input.dtype));
  }
  if (text.empty()) return;
  traits.push_back({"mixed dtypes", text, [](Sketch& edited) {
                      for (SketchInput& input : edited.inputs) {
                        if (has_another_dtype(edited, input)) input.dtype = edited.dtype;
                      }
                    }});
}

void drop_input(Sketch& sketch, int index) {
  const InputSpec& spec = sketch.spec_of(sketch.inputs[index]);
  std::string name = sketch.inputs[index].name;
  sketch.inputs.erase(sketch.inputs.begin() + index);
  for (; index < std::ssize(sketch.inputs) && &sketch.spec_of(sketch.inputs[index]) == &spec; ++index) {
    std::swap(name, sketch.inputs[index].name);  // Numbered inputs leave no hole.
  }
}

void add_presence(const Sketch& sketch, int index, Traits& traits) {
  const SketchInput& input = sketch.inputs[index];
  const InputSpec& spec = sketch.spec_of(input);
  if (!spec.required || (spec.numbered && sketch.inputs.size() > 1)) {
    traits.push_back({input.name, "the input " + input.name, [index](Sketch& edited) {
                        drop_input(edited, index);
                        // Some come only as a pair, such as a running mean and variance.
                        if (index < std::ssize(edited.inputs) && !settle(edited)) drop_input(edited, index);
                      }});
  }
  if (input.wants_grad) {
    traits.push_back({"gradient " + input.name, "the gradient of " + input.name,
                      [index](Sketch& edited) { edited.inputs[index].wants_grad = false; }});
  }
  if (spec.role == InputSpec::Role::index && input.dtype == DType::i32) {
    traits.push_back({"i32 " + input.name, input.name + " in i32",
                      [index](Sketch& edited) { edited.inputs[index].dtype = DType::i64; }});
  }
}

void add_layout_and_values(const SketchInput& input, int index, Traits& traits) {
  const auto add = [&](const char* kind, const std::string& text, void (*remove)(SketchInput&)) {
    traits.push_back({fmt::format("{} {}", kind, input.name), fmt::format("{} {}", input.name, text),
                      [=](Sketch& edited) { remove(edited.operand(index)); }});
  };
  if (const std::optional<Layout> order = input.packed().named_layout(); order != Layout::contiguous) {
    const char* named = order == Layout::channels_last ? "channels-last" : "transposed";
    add("order", order ? named : "permuted in memory", [](SketchInput& edited) { edited.arrange(Layout::contiguous); });
  }
  if (std::ranges::any_of(input.axes, [](const auto& axis) { return axis.gap != 0; })) {
    add("gaps", "with the strides " + to_string(input.strides()), [](SketchInput& edited) {
      for (auto& axis : edited.axes) axis.gap = 0;
    });
  }
  if (std::ranges::any_of(input.axes, &SketchInput::Axis::broadcast)) {
    add("broadcast", "with a stride of 0", [](SketchInput& edited) {
      for (auto& axis : edited.axes) axis.broadcast = false;
    });
  }
  if (!input.aliased_by.empty()) {
    add("alias", "aliased by " + input.aliased_by, [](SketchInput& edited) { edited.aliased_by.clear(); });
  }
  if (input.offset != 0) {
    add("offset", fmt::format("at offset {}", input.offset), [](SketchInput& edited) { edited.offset = 0; });
  }
  for (std::size_t region = 0; region < input.regions.size(); ++region) {
    traits.push_back({"region " + input.name,
                      fmt::format("{} with the region {}", input.name, region_json(input.regions[region]).dump()),
                      [=](Sketch& edited) {
                        std::vector<Region>& regions = edited.operand(index).regions;
                        regions.erase(regions.begin() + static_cast<std::ptrdiff_t>(region));
                      }});
  }
  if (input.fill || input.values || input.stored) {
    const std::string kind = input.fill ? fill_keys()[static_cast<std::size_t>(input.fill->kind)].kind : "";
    add("values", input.fill ? "with its " + kind + " fill" : "with its given values", [](SketchInput& edited) {
      edited.fill.reset();
      edited.values.reset();
      edited.stored.reset();
    });
  }
}

void add_attrs(const Sketch& sketch, Traits& traits) {
  for (const AttrSpec& spec : sketch.op->attrs) {
    if (!sketch.attrs.contains(spec.name) || sketch.is_default(spec.name) || (spec.required && !spec.fallback))
      continue;
    traits.push_back(
        {"attr " + spec.name, spec.name + " " + attr_text(sketch.attrs.at(spec.name)), [&spec](Sketch& edited) {
           edited.attrs.erase(spec.name);
           if (spec.fallback) edited.attrs[spec.name] = *spec.fallback;
         }});
  }
}

}  // namespace

std::vector<Trait> traits_of(const Sketch& sketch) {
  Traits traits;
  if (sketch.dtype != DType::f32) traits.push_back({"dtype", std::string(name_of(sketch.dtype)), make_f32});
  add_mixed_dtypes(sketch, traits);
  for (int index = 0; index < std::ssize(sketch.inputs); ++index) add_presence(sketch, index, traits);
  for (int index = 0; index < sketch.operand_count(); ++index) {
    add_layout_and_values(sketch.operand(index), index, traits);
  }
  add_attrs(sketch, traits);
  for (const Slot& slot : slots_of(sketch)) {
    if (!slot.is_size() || value_of(sketch, slot) != 0) continue;
    traits.push_back({"empty", fmt::format("axis {} of {} empty", slot.index, sketch.inputs[slot.input].name),
                      [slot](Sketch& edited) { edited = resized(edited, slot, 1).value_or(edited); }});
  }
  return traits;
}

std::optional<Sketch> without_trait(Sketch sketch, const Trait& trait) {
  trait.remove(sketch);
  return mended(std::move(sketch));
}

}  // namespace opdiff
