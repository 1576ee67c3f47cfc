#include "harness/fuzz/random_case.hpp"

#include <nlohmann/json.hpp>
#include <numeric>

#include "harness/fuzz/write_case.hpp"

namespace opdiff {
namespace {

constexpr double kMostDrawnWork = 1 << 18;
constexpr int kMostDraws = 1000;

// Each exposes something that a standard normal hides.
Fill unusual_fill(Draw& draw, bool finite) {
  if (!finite && draw.chance(0.25)) return {Fill::Kind::special, 0, 1, draw.pick({0.01, 0.05, 0.3})};
  return draw.pick({Fill::integers(-4, 4), Fill::integers(0, 2), Fill::uniform(0, 1), Fill::uniform(-1, 1),
                    Fill::normal(0, 0.01), Fill::normal(0, 10), Fill::normal(1000, 1), Fill::constant(0.1)});
}

// The axes in any order, with gaps between the steps of some, and others broadcast.
Dims unusual_strides(Draw& draw, const Dims& shape) {
  std::vector<int> axes(shape.rank());
  std::iota(axes.rbegin(), axes.rend(), 0);
  if (draw.chance(0.5)) {
    for (std::size_t i = 1; i < axes.size(); ++i)
      std::swap(axes[i], axes[draw.between(0, static_cast<std::int64_t>(i))]);
  }
  Dims strides = shape;
  std::int64_t step = 1;
  for (const int axis : axes) {
    if (draw.chance(0.25)) step += draw.between(1, 3);
    strides[axis] = draw.chance(0.15) ? 0 : step;
    if (strides[axis] != 0) step *= std::max<std::int64_t>(shape[axis], 1);
  }
  return strides;
}

void vary_layout(Draw& draw, const Dims& shape, Json& input) {
  if (draw.chance(0.2)) {
    input["layout"] = draw.pick({"channels_last", "transposed"});
  } else if (draw.chance(0.2)) {
    input["strides"] = unusual_strides(draw, shape).to_vector();
  }
  if (draw.chance(0.15)) input["offset"] = draw.between(1, 3);
}

Json drawn_json(const Op& op, Draw& draw) {
  op.draw(draw);
  Json json{{"name", ""}, {"op", op.name}, {"dtype", name_of(draw.dtype())}};
  for (const auto& [name, attr] : draw.attrs) json["attrs"][name] = attr_json(attr);
  for (const Draw::Input& drawn : draw.inputs) {
    Json& input = json["inputs"][drawn.name] = {{"shape", drawn.shape.to_vector()}};
    if (drawn.dtype) input["dtype"] = name_of(*drawn.dtype);
    if (drawn.fill) input["fill"] = fill_json(*drawn.fill);
  }
  return json;
}

// Asks for every gradient, for one, or for none.
void choose_backward(const Op& op, Draw& draw, Json& json) {
  json["backward"] = true;
  std::vector<std::string> differentiable;
  try {
    const auto test = build_case(json, "");
    for (const Operand& operand : test->problem.operands) {
      if (operand.wants_grad) differentiable.push_back(operand.name);
    }
  } catch (const Invalid&) {  // It has no gradient, or is refused again by the caller.
    differentiable.clear();
  }
  if (differentiable.empty() || draw.chance(0.2)) {
    json.erase("backward");
  } else if (op.inputs.size() > 1 && draw.chance(0.2)) {
    json["backward"] = Json::array({differentiable[draw.between(0, std::ssize(differentiable) - 1)]});
  }
}

void vary_inputs(const Case& plain, Draw& draw, bool finite, Json& json) {
  const bool vary_fills = draw.chance(0.6);
  const bool all_integers = vary_fills && draw.chance(0.15);  // Sums of them are exact.
  for (const Operand& operand : plain.problem.operands) {
    Json& input = json["inputs"][operand.name];
    if (input.is_null()) input = Json::object();
    if (!is_packed(operand.dtype)) {
      vary_layout(draw, operand.shape, input);
    } else if (draw.chance(0.15)) {
      input["offset"] = 2 * draw.between(1, 3);
    }
    if (is_float(operand.dtype) && !input.contains("fill") && (all_integers || (vary_fills && draw.chance(0.6)))) {
      input["fill"] = fill_json(all_integers ? Fill::integers(-4, 4) : unusual_fill(draw, finite));
    }
    if (input.empty()) json["inputs"].erase(operand.name);
  }
}

}  // namespace

Json random_case(const Op& op, std::int64_t number, const RandomCaseOptions& options) {
  require(op.draw != nullptr, "the op {} cannot draw random cases", op.name);
  const std::uint64_t key = random_bits(stream_key(options.seed, op.name), number);
  std::string refusal = "each was too costly";
  for (int attempt = 0; attempt < kMostDraws; ++attempt) {
    Draw draw(random_bits(key, attempt), options.dtypes[key % options.dtypes.size()]);
    try {
      Json json = drawn_json(op, draw);
      choose_backward(op, draw, json);
      const auto plain = build_case(json, "");
      if (plain->work() > kMostDrawnWork) continue;
      vary_inputs(*plain, draw, options.finite, json);
      json["name"] = fmt::format("{}-{}-{}", op.name, options.seed, number);
      json["seed"] = draw.between(0, 999'999);
      build_case(json, "");  // A layout can be invalid too.
      return json;
    } catch (const Invalid& error) {
      refusal = error.what();
    }
  }
  throw Invalid(fmt::format("{} drew no valid case in {} tries: {}", op.name, kMostDraws, refusal));
}

}  // namespace opdiff
