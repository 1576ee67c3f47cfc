// A .safetensors file: the length of a JSON header, the header, and then the tensors' bytes.
#include <cstring>
#include <map>
#include <nlohmann/json.hpp>

#include "harness/definition/problem.hpp"
#include "harness/inputs/archive.hpp"
#include "harness/system/text.hpp"

namespace opdiff {
namespace {

constexpr std::uint64_t kLongestSafetensorsHeader = 100'000'000;  // The format's own limit.

DType safetensors_dtype(const std::string& code) {
  static const std::map<std::string, std::string> narrow{{"F8_E4M3", "e4m3"},
                                                         {"F8_E5M2", "e5m2"},
                                                         {"F8_E4M3FNUZ", "e4m3fnuz"},
                                                         {"F8_E5M2FNUZ", "e5m2fnuz"},
                                                         {"F8_E8M0", "e8m0"}};
  const std::optional<DType> dtype = dtype_named(narrow.contains(code) ? narrow.at(code) : lower_case(code));
  if (!dtype || bit_width(*dtype) < 8) throw Invalid(fmt::format("its dtype {} cannot be read", in_quotes(code)));
  return *dtype;
}

std::int64_t safetensors_size(const nlohmann::json& number) {
  require(number.is_number_integer() && number.get<std::int64_t>() >= 0, "its header has a size that is not one");
  return number.get<std::int64_t>();
}

}  // namespace

NpyArray safetensors_member(std::string_view bytes, const std::optional<std::string>& name) {
  std::uint64_t length = 0;
  require(bytes.size() >= sizeof length, "it is truncated inside its header");
  std::memcpy(&length, bytes.data(), sizeof length);
  bytes.remove_prefix(sizeof length);
  require(length <= kLongestSafetensorsHeader, "it is not a .safetensors file");
  require(length <= bytes.size(), "it is truncated inside its header");
  try {
    const auto header = nlohmann::json::parse(bytes.substr(0, length));
    bytes.remove_prefix(length);
    std::vector<std::string> names;
    for (const auto& [key, value] : header.get_ref<const nlohmann::json::object_t&>()) {
      if (key != "__metadata__") names.push_back(key);
    }
    const nlohmann::json& entry = header.at(names[chosen_member(names, name)]);
    Dims shape;
    for (const nlohmann::json& size : entry.at("shape")) shape.push_back(safetensors_size(size));
    const std::int64_t first = safetensors_size(entry.at("data_offsets").at(0));
    const std::int64_t end = safetensors_size(entry.at("data_offsets").at(1));
    require(first <= end && end <= std::ssize(bytes), "it is truncated: the tensor ends at byte {} of {}", end,
            bytes.size());
    return {safetensors_dtype(entry.at("dtype").get<std::string>()), shape, bytes.substr(first, end - first)};
  } catch (const nlohmann::json::exception& error) {
    throw Invalid(fmt::format("its header is damaged: {:.200}", error.what()));
  }
}

}  // namespace opdiff
