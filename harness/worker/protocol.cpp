#include "harness/worker/protocol.hpp"

#include "harness/inputs/values.hpp"
#include "harness/worker/link.hpp"
#include "harness/worker/wire.hpp"

namespace opdiff {

auto members(Fill& m) { return std::tie(m.kind, m.first, m.second, m.rate); }
auto members(Region& m) {
  return std::tie(m.axis, m.start, m.stop, m.step, m.diagonal, m.ragged, m.value, m.scale, m.shift, m.slope);
}
auto members(Unread& m) { return std::tie(m.lengths, m.value); }
auto members(PlantedBug& m) { return std::tie(m.name, m.defect, m.ops, m.needs_large_tensors, m.hangs); }
auto members(Hello& m) {
  return std::tie(m.unavailable, m.misnamed, m.on_gpu, m.device, m.libraries, m.ops, m.features, m.planted_bugs);
}
auto members(OutputSpec& m) { return std::tie(m.name, m.dtype, m.shape, m.gradient); }
auto members(Tile& m) { return std::tie(m.first, m.length, m.rows, m.pitch); }
auto members(FetchRequest& m) { return std::tie(m.output, m.tile, m.listed); }
auto members(CopyRateRequest&) { return std::tie(); }
auto members(Rate& m) { return std::tie(m.per_second, m.failure); }
auto members(ReleaseRequest&) { return std::tie(); }
auto members(IdleRequest&) { return std::tie(); }
auto members(Operand& m) {
  return std::tie(m.name, m.dtype, m.shape, m.strides, m.value_strides, m.offset, m.fill, m.regions, m.key, m.file,
                  m.table, m.wants_grad, m.updated, m.gradient_of, m.aliased_by, m.unread);
}
auto members(RunRequest& m) {
  return std::tie(m.op, m.dtype, m.variant, m.allowed, m.backward, m.must_be_rejected, m.operands, m.attrs, m.outputs,
                  m.features, m.timed_for);
}
auto members(RunReply& m) {
  return std::tie(m.verdict, m.message, m.cause, m.variants, m.algorithm, m.declared, m.readable, m.misshapen_output,
                  m.actual_shape, m.forward_seconds, m.backward_seconds, m.no_backward, m.damaged);
}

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

std::string serialize(const Hello& hello) { return wire::write(hello); }
std::string serialize(const Request& request) { return wire::write(request); }
std::string serialize(const RunReply& reply) { return wire::write(reply); }
std::string serialize(const Rate& rate) { return wire::write(rate); }

Hello parse_hello(std::string_view bytes) { return wire::read<Hello>(bytes); }
RunReply parse_reply(std::string_view bytes) { return wire::read<RunReply>(bytes); }
Rate parse_rate(std::string_view bytes) { return wire::read<Rate>(bytes); }

Request parse_request(std::string_view bytes) {
  auto request = wire::read<Request>(bytes);
  if (auto* run = std::get_if<RunRequest>(&request)) {
    for (Operand& operand : run->operands) {
      if (!operand.file.empty()) attach_file(operand);
    }
  }
  return request;
}

}  // namespace opdiff
