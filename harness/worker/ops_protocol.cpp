#include "harness/worker/ops_protocol.hpp"

#include "harness/worker/wire.hpp"

namespace opdiff {

auto members(Array& m) { return std::tie(m.name, m.dtype, m.shape, m.values, m.bounds); }
auto members(OpQuestion& m) {
  return std::tie(m.step, m.op, m.dtype, m.arrays, m.attrs, m.parameters, m.is_guess, m.gradients, m.allowed,
                  m.worst_case, m.runs);
}
auto members(OpDefinition& m) { return std::tie(m.schema, m.summary, m.has_backward, m.upstreams, m.is_recorded); }
auto members(OpAnswer& m) {
  return std::tie(m.failure, m.invalid, m.arrays, m.ops, m.upstreams, m.constants, m.note, m.bearing,
                  m.has_open_choices);
}

std::string Pieces::next() {
  constexpr std::size_t kPiece = 1 << 20;
  std::string piece = bytes_.substr(sent_, kPiece);
  sent_ += piece.size();
  return piece += is_done() ? '.' : '+';
}

bool Pieces::append(std::string_view piece, std::string& bytes) {
  bytes += piece.substr(0, piece.size() - 1);
  return !piece.ends_with('+');
}

std::string serialize(const OpQuestion& question) { return wire::write(question); }
std::string serialize(const OpAnswer& answer) { return wire::write(answer); }
OpQuestion parse_question(std::string_view bytes) { return wire::read<OpQuestion>(bytes); }
OpAnswer parse_answer(std::string_view bytes) { return wire::read<OpAnswer>(bytes); }

}  // namespace opdiff
