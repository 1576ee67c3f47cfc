#include "harness/worker/ops_protocol.hpp"

#include "harness/worker/wire.hpp"

namespace opdiff {

auto members(Array& m) { return std::tie(m.name, m.dtype, m.shape, m.values); }
auto members(OpQuestion& m) { return std::tie(m.step, m.op, m.dtype, m.arrays, m.attrs, m.parameters); }
auto members(OpDefinition& m) { return std::tie(m.schema, m.summary, m.has_backward, m.upstreams); }
auto members(OpAnswer& m) { return std::tie(m.failure, m.invalid, m.arrays, m.ops); }

std::string serialize(const OpQuestion& question) { return wire::write(question); }
std::string serialize(const OpAnswer& answer) { return wire::write(answer); }
OpQuestion parse_question(std::string_view bytes) { return wire::read<OpQuestion>(bytes); }
OpAnswer parse_answer(std::string_view bytes) { return wire::read<OpAnswer>(bytes); }

}  // namespace opdiff
