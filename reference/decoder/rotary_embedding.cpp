// rotary_embedding, as ONNX defines it: each pair (a, b) of a head's features becomes (a cos - b sin, b cos + a sin).
#include "reference/decoder/parameters.hpp"

namespace opdiff::decoder {
namespace {

struct Rotation {
  Tensor cos, sin, positions;
  std::int64_t head_size;
  std::int64_t pairs;  // Of each head. The features after them are copied.
  bool interleaved;

  // An element of `x`, turned forward or back. Its batch is its first index, and its token the last but one.
  Num of(const Tensor& x, const Dims& at, bool back) const {
    const std::int64_t feature = at[-1] % head_size;
    if (feature >= 2 * pairs) return x(at);
    const std::int64_t pair = interleaved ? feature / 2 : feature % pairs;
    const bool is_first = interleaved ? feature % 2 == 0 : feature < pairs;
    const std::int64_t gap = interleaved ? 1 : pairs;
    const Num partner = x(at.with(-1, is_first ? at[-1] + gap : at[-1] - gap));
    const Dims angle = positions ? Dims{positions.integer(at[0], at[-2]), pair} : Dims{at[0], at[-2], pair};
    const Num across = staged(partner * sin(angle));
    return staged(x(at) * cos(angle)) + (is_first == back ? across : -across);
  }
};

std::int64_t rotary_head_size(const Problem& problem, const Tensor& input) {
  require(
      input.rank() == 3 || input.rank() == 4,
      "the input has the shape {}, but must be [batch, heads, tokens, features] or [batch, tokens, heads * features]",
      input.shape());
  if (input.rank() == 4) return input.size(-1);
  const std::int64_t heads = problem.integer("num_heads");
  require(heads > 0 && input.size(-1) % heads == 0,
          "\"num_heads\" is {}, but must be positive and divide the last size of a 3-D input, {}", heads,
          input.size(-1));
  return input.size(-1) / heads;
}

void define_rotary(Problem& problem) {
  const Tensor input = problem.input("input");
  const std::int64_t head_size = rotary_head_size(problem, input);
  const std::int64_t asked = problem.integer("rotary_embedding_dim");
  const std::int64_t width = asked == 0 ? head_size : asked;
  require(0 <= width && width <= head_size && width % 2 == 0,
          "{} features of a head would turn, but that must be an even number of its {}", width, head_size);
  const Rotation rotation{
      problem.input("cos_cache"), problem.input("sin_cache"), problem.input("position_ids"), head_size, width / 2,
      problem.flag("interleaved")};

  Dims rows{input.size(0), input.size(-2)};
  if (rotation.positions) {
    require(rotation.positions.shape() == rows, "\"position_ids\" has the shape {}, but needs {}",
            rotation.positions.shape(), rows);
    require(rotation.cos.rank() == 2, "\"cos_cache\" has the shape {}, but needs 2 axes beside \"position_ids\"",
            rotation.cos.shape());
    rows = {rotation.cos.size(0)};
    problem.require_indices(rotation.positions, 0, rows[0] - 1);
  }
  for (const Tensor& table : {rotation.cos, rotation.sin}) {
    require_parameter(problem, table, concat(rows, rotation.pairs));
    problem.default_fill(table, Fill::uniform(-1, 1));
  }

  problem.output(input.shape(), by_element(8, [=](const Dims& at) { return rotation.of(input, at, false); }));
  const Tensor grad = problem.upstream();
  problem.gradient(input, by_element(8, [=](const Dims& at) { return rotation.of(grad, at, true); }));
}

void draw_rotary(Draw& draw) {
  const std::int64_t batch = draw.size_or_zero(3);
  const std::int64_t heads = draw.size(5);
  const std::int64_t tokens = draw.size_or_zero(12);
  const std::int64_t pairs = draw.size(40);
  const std::int64_t copied = draw.chance(0.3) ? draw.size(9) : 0;
  if (copied > 0 || draw.chance(0.2)) draw.attr("rotary_embedding_dim", 2 * pairs);
  if (draw.chance(0.3)) {
    draw.input("input", {batch, tokens, heads * (2 * pairs + copied)});
    draw.attr("num_heads", heads);
  } else {
    draw.input("input", {batch, heads, tokens, 2 * pairs + copied});
  }
  const bool looks_up = draw.chance(0.6);
  const Dims table = looks_up ? Dims{draw.size(50), pairs} : Dims{batch, tokens, pairs};
  const std::optional<DType> dtype = draw_parameter_dtype(draw);
  draw.input("cos_cache", table, {}, dtype);
  draw.input("sin_cache", table, {}, dtype);
  if (looks_up) draw.input("position_ids", {batch, tokens}, {}, draw.chance(0.2) ? DType::i32 : DType::i64);
  draw.attr("interleaved", draw.chance(0.4));
}

const Registered rotary_embedding(
    {.name = "rotary_embedding",
     .summary = "Turns pairs of each head's features by their token's angles, as ONNX's RotaryEmbedding does.",
     .inputs = {input::real("input"), input::real("cos_cache").of_any_float(), input::real("sin_cache").of_any_float(),
                input::index("position_ids").optional()},
     .attrs = {attr::flag("interleaved").or_else(false), attr::integer("num_heads").or_else(0),
               attr::integer("rotary_embedding_dim").or_else(0)},
     .define = define_rotary,
     .draw = draw_rotary});

}  // namespace
}  // namespace opdiff::decoder
