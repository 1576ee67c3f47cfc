// sort and topk. Both are always stable and sorted, which is one of the orders that the other settings allow.
#include "ops/kernels/indexed.hpp"
#include "ops/kernels/merge_sort.hpp"

namespace opdiff::kernels {
namespace {

template <class T>
struct LoadEntries {
  const T* input;
  SortEntry* entries;
  Index first_index;
  std::uint64_t flip;  // All ones for a descending order.

  OPDIFF_HD void operator()(const Offsets<3>& at) const {
    constexpr std::uint64_t kSign = std::uint64_t{1} << 63;
    const double value = static_cast<Acc<T>>(input[at[1]]);
    const std::uint64_t bits = value == 0 ? 0 : with_bits_of<std::uint64_t>(value);  // The two zeros tie.
    const std::uint64_t key = value != value ? ~std::uint64_t{0} : bits >= kSign ? ~bits : bits | kSign;
    entries[at[0]] = {key ^ flip, first_index + at[2]};
  }
};

struct StoreIndices {
  const SortEntry* entries;
  Index* indices;

  OPDIFF_HD void operator()(const Offsets<2>& at) const { indices[at[0]] = entries[at[1]].index; }
};

struct Ordering {
  explicit Ordering(const Context& context)
      : input(with_an_axis(context.input("input"))),
        output_shape(context.input("input").shape),
        dim(wrap_axis(context.integer("dim"), input.rank())),
        length(input.shape[dim]),
        kept(context.has_attr("k") ? context.integer("k") : length),
        descending(context.flag(context.has_attr("k") ? "largest" : "descending")) {
    require(0 <= kept && kept <= length, "k is out of range");
    if (output_shape.empty()) {
      kept = 1;
    } else {
      output_shape[dim] = kept;
    }
  }

  /// With the lines along the last axis.
  Tensor lines_of(const Tensor& tensor) const {
    return tensor.arrange(join(join(axis_range(0, dim), axis_range(dim + 1, tensor.rank())), {dim}));
  }

  /// A line longer than `pitch` passes through in pieces, each sorted together with the best so far.
  void order_lines(const Context& context, const Tensor& indices, const Tensor& lines, Index pitch) const {
    const Index last = lines.rank() - 1;
    const Sizes strides = contiguous_strides(lines.narrow(last, 0, pitch).shape);
    const Index count = lines.count() / length;
    auto* memory = static_cast<SortEntry*>(context.scratch("entries", 2 * count * pitch * Index{sizeof(SortEntry)}));
    SortBuffers buffers{memory, memory + count * pitch, count, pitch};
    for (Index first = 0, held = 0; first < length; held = kept) {
      const Tensor piece = lines.narrow(last, first, lesser(pitch - held, length - first));
      visit_float(piece.dtype, [&]<class T>() {
        const LoadEntries<T> body{piece.data<T>(), buffers.entries + held, first, descending ? ~std::uint64_t{0} : 0};
        for_each(context, walk(piece.shape, {strides, piece.strides, coordinate(last + 1, last)}), body, {2});
      });
      merge_sort(context, buffers, held + piece.size(last), kept);
      first += piece.size(last);
    }
    for_each(context, walk(indices.shape, {indices.strides, strides}),
             StoreIndices{buffers.entries, indices.data<Index>()});
  }

  Tensor indices(const Context& context) const {
    return with_an_axis(context.output("indices", plugin::kI64, output_shape));
  }

  Tensor input;
  Sizes output_shape;
  Index dim, length, kept;
  bool descending;
};

void forward(const Context& context) {
  const Ordering op(context);
  const Tensor values = with_an_axis(context.output("values", op.output_shape));
  const Tensor indices = op.indices(context);
  if (values.count() == 0) return;
  const Index room = context.backend().limits().staging / 4;  // An entry is four times a float.
  const Index pitch = lesser(op.length, greater(room, 2 * op.kept));
  const Tensor lines = op.lines_of(op.input);
  const Tensor results = op.lines_of(indices);
  for (Box tile : tiles(whole(lines.shape), axis_range(0, lines.rank() - 1), greater(room / pitch, 1))) {
    const Tensor some = lines.slice(tile);
    tile.size.back() = op.kept;
    op.order_lines(context, results.slice(tile), some, pitch);
  }
  take(context, values, op.input, {indices, op.dim});
}

void backward(const Context& context) {
  const Ordering op(context);
  const Tensor upstream = with_an_axis(context.grad_output(op.output_shape));
  add_at(context, with_an_axis(context.gradient("input")), nullptr, upstream, {op.indices(context), op.dim});
}

const Registration kSort("sort", forward, backward);
const Registration kTopk("topk", forward, backward);

}  // namespace
}  // namespace opdiff::kernels
