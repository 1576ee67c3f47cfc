#include "harness/cases/read_input.hpp"

#include <filesystem>

#include "harness/cases/read_regions.hpp"
#include "harness/inputs/values.hpp"
#include "harness/numerics/packing.hpp"

namespace opdiff {
namespace {

// Values pass through double, which holds integers up to here.
constexpr double kLargestInteger = 0x1p53;

bool holds(DType dtype, double value) {
  if (is_float(dtype)) return true;
  if (is_narrow_float(dtype)) {
    const double held = round_to(dtype, value);
    return std::isfinite(value) ? saturated(dtype, value) == value
                                : held == value || (std::isnan(held) && std::isnan(value));
  }
  if (dtype == DType::boolean) return value == 0 || value == 1;
  if (value < least_integer(dtype) || value >= integer_limit(dtype)) return false;
  return value == std::trunc(value) && std::abs(value) <= kLargestInteger;
}

Fill read_fill(const Field& field, DType dtype, const Dims& shape) {
  std::vector<std::string> kinds;
  for (const FillKeys& entry : fill_keys()) kinds.push_back(entry.kind);
  const std::size_t kind = (field.is_text() ? field : field.at("kind")).choice(kinds, "fill");
  std::vector<std::string> keys = fill_keys()[kind].keys;
  Fill fill{static_cast<Fill::Kind>(kind)};
  if (fill.kind == Fill::Kind::integers && dtype != DType::boolean)
    fill = Fill::integers(info_of(dtype).kind == DTypeKind::natural ? 0 : -4, 4);
  if (fill.kind == Fill::Kind::constant) field.at("value");
  const std::int64_t row = shape.rank() > 0 ? std::max<std::int64_t>(shape[-1], 1) : 1;
  const bool permutes_rows = fill.kind == Fill::Kind::permutation && !(field.is_object() && field.find("high"));
  if (field.is_object()) {
    const std::array targets{&fill.first, &fill.second, &fill.rate};
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (const auto number = field.find(keys[i])) *targets.at(i) = number->real();
    }
    keys.emplace_back("kind");
    field.allow_only(keys);
  }

  if (permutes_rows) fill.second = fill.first + static_cast<double>(row - 1);
  const bool ranged = fill.kind == Fill::Kind::uniform || fill.is_range_of_integers();
  if (fill.kind != Fill::Kind::constant && !(std::isfinite(fill.first) && std::isfinite(fill.second))) {
    field.fail_expecting("finite numbers");
  }
  if (ranged && fill.first > fill.second) field.fail(fmt::format("low is {}, above high, {}", fill.first, fill.second));
  if (!ranged && fill.second < 0) field.fail_expecting("a std that is not negative");
  if (!(fill.rate >= 0 && fill.rate <= 1)) field.fail_expecting("a rate from 0 to 1");
  if (fill.is_range_of_integers()) {
    for (const double end : {fill.first, fill.second}) check_held(field, is_any_float(dtype) ? DType::i64 : dtype, end);
  } else if (fill.kind == Fill::Kind::constant) {
    check_held(field, dtype, fill.first);
  } else if (!is_any_float(dtype) &&
             (fill.kind != Fill::Kind::codes || dtype == DType::boolean || dtype == DType::i64)) {
    field.fail_expecting(fmt::format(R"("integers", "permutation" or "constant" for dtype {})", name_of(dtype)));
  }
  return fill;
}

void flatten(const Field& field, const Dims& shape, int axis, DType dtype, std::vector<double>& values) {
  if (axis == shape.rank()) {
    check_held(field, dtype, field.real());
    return values.push_back(round_to(dtype, field.real()));
  }
  if (field.length() != shape[axis]) field.fail_expecting(fmt::format("a list of {}, like the first", shape[axis]));
  field.for_each([&](const Field& item) { flatten(item, shape, axis + 1, dtype, values); });
}

// Returns the shape of their nesting.
Dims read_values(const Field& field, Operand& operand) {
  Dims shape;
  for (Field level = field; level.is_list(); level = level.front()) {
    field.explained([&] { shape.push_back(level.length()); });
    if (level.length() == 0) break;
  }
  auto values = std::make_shared<std::vector<double>>();
  flatten(field, shape, 0, operand.dtype, *values);
  operand.table = std::move(values);
  return shape;
}

Dims read_file(const Field& field, Operand& operand, const std::string& case_file) {
  operand.file = path_beside(case_file, field.text());
  const auto array = field.explained([&] { return attach_file(operand); });
  for (std::int64_t position = 0; !is_float(operand.dtype) && position < element_count(array->shape()); ++position) {
    check_held(field, operand.dtype, array->value(position));
  }
  return array->shape();
}

Dims strides_for(const Field& layout, const Dims& shape) {
  const std::size_t choice = layout.choice({"contiguous", "channels_last", "transposed"}, "layout");
  std::vector<int> inner_first;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) inner_first.push_back(axis);
  // With too few axes for a layout to differ it is contiguous, so that one sweep can cover inputs of any rank.
  if (choice == 1 && shape.rank() > 2) std::rotate(inner_first.begin(), inner_first.end() - 2, inner_first.end() - 1);
  if (choice == 2 && shape.rank() > 1) std::swap(inner_first[0], inner_first[1]);
  Dims strides = shape;
  std::int64_t step = 1;
  for (const int axis : inner_first) {
    strides[axis] = step;
    step *= std::max<std::int64_t>(shape[axis], 1);
  }
  return strides;
}

void read_layout(const Field& field, const Dims& shape, Operand& operand) {
  Dims strides = field.explained([&] { return dense_strides(operand.dtype, shape); });
  if (field.is_object()) {
    if (field.find("layout") && field.find("strides")) field.fail(R"(give "layout" or "strides", not both)");
    if (const auto layout = field.find("layout")) {
      const Dims ordered = strides_for(*layout, shape);
      if (!is_packed(operand.dtype) || ordered != contiguous_strides(shape)) strides = ordered;
    }
    if (const auto offset = field.find("offset")) operand.offset = offset->size();
    if (const auto given = field.find("strides")) {
      strides = given->sizes();
      if (strides.rank() != shape.rank()) given->fail_expecting("one for each axis of " + to_string(shape));
    }
  }
  field.explained([&] {
    checked_product(std::max(element_count(shape), span_of(shape, strides)), byte_width(operand.dtype));
    require(is_non_overlapping(shape, strides), "the strides {} overlap for the shape {}; only a stride of 0 may",
            to_string(strides), to_string(shape));
    require(suits_packing(operand.dtype, shape, strides) && (!is_packed(operand.dtype) || operand.offset % 2 == 0),
            "{} packs two elements in a byte, so its last stride must be 1, and its offset and other strides even",
            name_of(operand.dtype));
  });
  operand.set_layout(shape, strides);
}

// Reads where the values come from, and returns the shape.
Dims read_source(const Field& field, Operand& operand, const std::string& case_file, std::optional<Dims> shape) {
  const auto fill = field.find("fill");
  const auto values = field.find("values");
  const auto file = field.find("file");
  if (fill.has_value() + values.has_value() + file.has_value() > 1) {
    field.fail(R"(give only one of "fill", "values" and "file")");
  }
  if (const auto given = field.find("shape")) shape = given->sizes();
  if (!values && !file) {
    if (!shape) shape = field.at("shape").sizes();
    if (fill) operand.fill = read_fill(*fill, operand.dtype, *shape);
    return *shape;
  }
  if (field.find("regions")) field.fail(R"("regions" change a fill, and cannot go with "values" or "file")");

  const Dims own = values ? read_values(*values, operand) : read_file(*file, operand, case_file);
  if (!shape || own == *shape) return own;
  // A flat list may fill any shape, and nesting cannot show the axes that follow an empty one.
  const bool reshapes = values && (own.rank() == 1 || element_count(own) == 0);
  if (reshapes && field.explained([&] { return element_count(*shape); }) == element_count(own)) return *shape;
  field.fail(fmt::format("the shape is {}, but its {} {}", to_string(*shape), values ? "values have" : "file has",
                         to_string(own)));
}

}  // namespace

void check_held(const Field& field, DType dtype, double value) {
  if (!holds(dtype, value)) field.fail(fmt::format("an input of dtype {} cannot hold {}", name_of(dtype), value));
}

std::optional<Fill> usual_fill(DType dtype) {
  if (dtype == DType::e2m1) return Fill::normal(0, 2.5);
  if (dtype == DType::e8m0) return Fill::uniform(0.1, 4);
  if (is_any_float(dtype)) return Fill();
  if (dtype == DType::boolean) return Fill::integers(0, 1);
  if (byte_width(dtype) == 1) return Fill{Fill::Kind::integers, least_integer(dtype), integer_limit(dtype) - 1};
  return std::nullopt;
}

const std::vector<FillKeys>& fill_keys() {
  static const std::vector<FillKeys> keys{{"normal", {"mean", "std"}},
                                          {"uniform", {"low", "high"}},
                                          {"integers", {"low", "high"}},
                                          {"constant", {"value"}},
                                          {"special", {"mean", "std", "rate"}},
                                          {"permutation", {"low", "high"}},
                                          {"codes", {}}};
  return keys;
}

std::string path_beside(const std::string& case_file, const std::string& path) {
  return std::filesystem::path(case_file).parent_path() / path;
}

Operand read_input(const Field& field, const std::string& name, DType default_dtype, const std::string& case_file,
                   const std::optional<Dims>& shape) {
  Operand operand{.name = name, .dtype = default_dtype};
  if (field.is_list()) {
    read_layout(field, field.sizes(), operand);
    return operand;
  }
  if (!field.is_object()) field.fail_expecting("a shape in brackets, or an object");
  field.allow_only({"shape", "dtype", "layout", "strides", "offset", "fill", "regions", "values", "file"});
  if (const auto dtype = field.find("dtype")) operand.dtype = dtype->dtype();
  read_layout(field, read_source(field, operand, case_file, shape), operand);
  if (const auto regions = field.find("regions")) operand.regions = read_regions(*regions, operand);
  return operand;
}

}  // namespace opdiff
