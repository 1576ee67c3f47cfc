#include "harness/fuzz/write_case.hpp"

#include <nlohmann/json.hpp>
#include <sstream>

#include "harness/cases/case_file.hpp"
#include "harness/cases/read_input.hpp"
#include "reports/staged_file.hpp"

namespace opdiff {
namespace {

Json number_json(double value) {
  if (!std::isfinite(value)) return fmt::format("{}", value);
  return value == std::trunc(value) && std::abs(value) < 0x1p53 ? Json(static_cast<std::int64_t>(value)) : Json(value);
}

Json lines_json(const std::string& text) {
  Json list = Json::array();
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) list.push_back(line);
  return list;
}

}  // namespace

Json fill_json(const Fill& fill) {
  const FillKeys& names = fill_keys()[static_cast<std::size_t>(fill.kind)];
  const std::array numbers{fill.first, fill.second, fill.rate};
  Json json{{"kind", names.kind}};
  for (std::size_t i = 0; i < names.keys.size(); ++i) json[names.keys[i]] = number_json(numbers.at(i));
  return json;
}

Json region_json(const Region& region) {
  Json json = Json::object();
  if (region.axis) json["axis"] = *region.axis;
  if (region.start) json["start"] = *region.start;
  if (region.stop) json["stop"] = *region.stop;
  if (region.step != 1) json["step"] = region.step;
  if (region.diagonal) json["diagonal"] = true;
  if (region.ragged != 0) json["ragged"] = region.ragged;
  json[region.value ? "value" : "scale"] = number_json(region.value.value_or(region.scale));
  if (region.shift != 0) json["shift"] = number_json(region.shift);
  if (region.slope != 0) json["slope"] = number_json(region.slope);
  return json;
}

Json attr_json(const Attr& attr) {
  if (attr.kind == Attr::Kind::text) return attr.is_list ? lines_json(attr.text) : Json(attr.text);
  if (attr.kind == Attr::Kind::flag) return attr.integers.at(0) != 0;
  Json list = attr.integers;
  for (const double value : attr.reals) list.push_back(number_json(value));
  return attr.is_list ? list : list.at(0);
}

void write_case_file(const std::string& path, std::int64_t count, const std::function<Json(std::int64_t)>& make_case) {
  std::string text = R"({"version": 1, "cases": [)";
  for (std::int64_t number = 0; number < count; ++number) {
    text += (number == 0 ? "\n" : ",\n") + make_case(number).dump();
    require(text.size() + 4 <= kLargestCaseFile, "only {} of these cases fit the limit of 64 MiB for a case file",
            number);
  }
  text += "\n]}\n";
  StagedFile file(path);
  file.write(text);
  file.finish();
  file.commit();
}

}  // namespace opdiff
