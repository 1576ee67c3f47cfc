#include "harness/worker/protocol.hpp"

#include <nlohmann/json.hpp>

#include "harness/inputs/values.hpp"
#include "harness/worker/link.hpp"

namespace opdiff {

using nlohmann::json;

namespace {

// The members of each message, in order. A message travels as a MessagePack list of them.
auto members(Fill& m) { return std::tie(m.kind, m.first, m.second, m.rate); }
auto members(Attr& m) { return std::tie(m.kind, m.is_list, m.integers, m.reals, m.text); }
auto members(PlantedBug& m) { return std::tie(m.name, m.defect, m.ops, m.needs_large_tensors, m.hangs); }
auto members(Hello& m) {
  return std::tie(m.unavailable, m.misnamed, m.on_gpu, m.device, m.libraries, m.ops, m.planted_bugs);
}
auto members(OutputSpec& m) { return std::tie(m.name, m.dtype, m.shape, m.gradient); }
auto members(Tile& m) { return std::tie(m.first, m.length, m.rows, m.pitch); }
auto members(FetchRequest& m) { return std::tie(m.output, m.tile, m.listed); }
auto members(CopyRateRequest&) { return std::tie(); }
auto members(Rate& m) { return std::tie(m.per_second, m.failure); }
auto members(ReleaseRequest&) { return std::tie(); }
auto members(Operand& m) {
  return std::tie(m.name, m.dtype, m.shape, m.strides, m.value_strides, m.offset, m.fill, m.key, m.file, m.table,
                  m.wants_grad, m.updated);
}
auto members(RunRequest& m) {
  return std::tie(m.op, m.dtype, m.variant, m.allowed, m.backward, m.must_be_rejected, m.operands, m.attrs, m.outputs,
                  m.timed_for);
}
auto members(RunReply& m) {
  return std::tie(m.verdict, m.message, m.cause, m.variants, m.algorithm, m.declared, m.readable, m.misshapen_output,
                  m.actual_shape, m.forward_seconds, m.backward_seconds);
}

using Table = decltype(Operand::table);

template <class T>
json pack(const T& value) {
  json list = json::array();
  if constexpr (requires(T & whole) { members(whole); }) {
    std::apply([&](const auto&... member) { (list.push_back(pack(member)), ...); }, members(const_cast<T&>(value)));
  } else if constexpr (std::is_same_v<T, Table> || std::is_same_v<T, std::optional<Fill>>) {
    if (value) list.push_back(pack(*value));
  } else if constexpr (requires { typename T::mapped_type; }) {
    for (const auto& [key, item] : value) list.push_back(json::array({key, pack(item)}));
  } else if constexpr (std::ranges::range<T> && !std::is_same_v<T, std::string>) {
    for (const auto& item : value) list.push_back(pack(item));
  } else {
    return value;
  }
  return list;
}

template <class T>
T unpack(const json& packed) {
  T value{};
  if constexpr (requires { members(value); }) {
    [[maybe_unused]] std::size_t next = 0;
    std::apply([&]<class... Member>(Member&... member) { ((member = unpack<Member>(packed.at(next++))), ...); },
               members(value));
  } else if constexpr (std::is_same_v<T, Table>) {
    if (!packed.empty()) value = std::make_shared<std::vector<double>>(unpack<std::vector<double>>(packed.at(0)));
  } else if constexpr (std::is_same_v<T, std::optional<Fill>>) {
    if (!packed.empty()) value = unpack<Fill>(packed.at(0));
  } else if constexpr (requires { typename T::mapped_type; }) {
    for (const json& pair : packed) value[pair.at(0).get<std::string>()] = unpack<typename T::mapped_type>(pair.at(1));
  } else if constexpr (std::ranges::range<T> && !std::is_same_v<T, std::string>) {
    for (const json& item : packed) value.push_back(unpack<typename T::value_type>(item));
  } else {
    packed.get_to(value);
  }
  return value;
}

std::string to_bytes(const json& packed) {
  std::string bytes;
  json::to_msgpack(packed, bytes);
  return bytes;
}

}  // namespace

std::map<std::string, std::int64_t> places_in_window(const std::vector<OutputSpec>& outputs) {
  std::map<std::string, std::int64_t> places;
  std::int64_t words = 0;
  for (const OutputSpec& output : outputs) {
    places[output.name] = words;
    words += element_count(output.shape) * byte_width(output.dtype) / sizeof(std::uint64_t) + 1;
    if (words > Window::kElements) return {};
  }
  return places;
}

std::string serialize(const Hello& hello) { return to_bytes(pack(hello)); }
std::string serialize(const RunReply& reply) { return to_bytes(pack(reply)); }
std::string serialize(const Rate& rate) { return to_bytes(pack(rate)); }
std::string serialize(const Request& request) {
  return to_bytes(json::array({request.index(), std::visit([](const auto& body) { return pack(body); }, request)}));
}

Hello parse_hello(std::string_view bytes) { return unpack<Hello>(json::from_msgpack(bytes)); }
RunReply parse_reply(std::string_view bytes) { return unpack<RunReply>(json::from_msgpack(bytes)); }
Rate parse_rate(std::string_view bytes) { return unpack<Rate>(json::from_msgpack(bytes)); }

Request parse_request(std::string_view bytes) {
  const json packed = json::from_msgpack(bytes);
  if (packed.at(0) == 1) return unpack<FetchRequest>(packed.at(1));
  if (packed.at(0) == 2) return ReleaseRequest();
  if (packed.at(0) == 3) return CopyRateRequest();
  auto request = unpack<RunRequest>(packed.at(1));
  for (Operand& operand : request.operands) {
    if (!operand.file.empty()) attach_file(operand);
  }
  return request;
}

}  // namespace opdiff
