// sort and topk. Both are always stable and sorted, which is one of the orders that the other settings allow.
#include "ops/kernels/movement/indexed.hpp"
#include "ops/kernels/order/merge_sort.hpp"

namespace opdiff::kernels::sort {
namespace {

// A step keeps the best few of a stretch of a line. It gets their place, and the stretch's offset and first index.
template <class T>
struct LoadEntries {
  const T* input;
  SortEntry* entries;
  Index first_index, length, stride, stretch, kept;
  std::uint64_t flip;  // All ones for a descending order.

  OPDIFF_HD std::uint64_t key_of(double value) const {
    constexpr std::uint64_t kSign = std::uint64_t{1} << 63;
    const std::uint64_t bits = value == 0 ? 0 : with_bits_of<std::uint64_t>(value);  // The two zeros tie.
    return (value != value ? ~std::uint64_t{0} : bits ^ (kSign | (0 - (bits >> 63)))) ^ flip;
  }

  OPDIFF_HD void operator()(const Offsets<3>& at) const {
    SortEntry* best = entries + at[0];
    const Index first = first_index + at[2];
    // What is left of these in a short last stretch sorts after every element.
    for (Index place = 0; place < kept; ++place) best[place] = {~std::uint64_t{0}, length + place};
    SortEntry worst = best[kept - 1];
    for (Index i = 0, count = lesser(stretch, length - first); i < count; ++i) {
      const SortEntry entry{key_of(static_cast<Acc<T>>(input[at[1] + i * stride])), first + i};
      if (!(entry < worst)) continue;
      insert_sorted(best, lesser(i, kept - 1), entry);
      worst = best[kept - 1];
    }
  }

  // The lanes hold the best so far, in order, and an entry that is better than the last of those kept pushes in.
  template <class Warp>
  OPDIFF_HD void operator()(const Offsets<3>& at, Warp warp) const {
    constexpr int kLoads = 8;
    const Index first = first_index + at[2];
    const Index count = lesser(stretch, length - first);
    SortEntry own{~std::uint64_t{0}, length + warp.lane()};
    SortEntry worst{~std::uint64_t{0}, length + kept - 1};
    for (Index step = warp.lane(); step - warp.lane() < count; step += kLoads * Warp::kLanes) {
      Acc<T> values[kLoads];
      unrolled<kLoads>([&](int i) { values[i] = input[at[1] + lesser(step + i * Warp::kLanes, count - 1) * stride]; });
      unrolled<kLoads>([&](int i) OPDIFF_INLINE {
        const SortEntry entry{key_of(values[i]), first + step + i * Warp::kLanes};
        warp.each_chosen(entry.index < first + count && entry < worst, [&](int lane) OPDIFF_INLINE {
          const SortEntry newcomer = warp.from_lane(entry, lane);
          const SortEntry below = warp.from_below(own, 1);
          if (newcomer < own) own = warp.lane() > 0 && newcomer < below ? below : newcomer;
          worst = warp.from_lane(own, static_cast<int>(kept) - 1);
        });
      });
    }
    if (warp.lane() < kept) entries[at[0] + warp.lane()] = own;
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
    // Picking by insertion pays where few are kept of many. Stretches are as long as leaves every thread some.
    constexpr Index kMostPicked = kIsGpu ? 32 : 64;  // A warp holds one in each lane.
    constexpr Index kLeastPickedFrom = 16;
    constexpr Index kEnoughStretches = kIsGpu ? 2048 : 256;
    if (0 < kept && kept <= lesser(kMostPicked, length / kLeastPickedFrom)) {
      picked = kept;
      stretch = lesser(greater(input.count() / kEnoughStretches, kLeastPickedFrom * kept), length);
    }
  }

  Index entries_of(Index elements) const { return ceil_div(elements, stretch) * picked; }

  /// With the lines along the last axis.
  Tensor lines_of(const Tensor& tensor) const {
    return tensor.arrange(join(join(axis_range(0, dim), axis_range(dim + 1, tensor.rank())), {dim}));
  }

  /// Makes the entries of some lines from their element `first` on.
  void load(const Context& context, Tensor piece, Index first, SortEntry* entries, Sizes entry_strides) const {
    const Index last = piece.rank() - 1;
    const Index stride = piece.strides[last];
    piece.shape[last] = ceil_div(piece.shape[last], stretch);
    piece.strides[last] *= stretch;
    entry_strides[last] = picked;
    visit_float(piece.dtype, [&]<class T>() {
      const LoadEntries<T> body{piece.data<T>(), entries, first,  length,
                                stride,          stretch, picked, descending ? ~std::uint64_t{0} : 0};
      for_each_by(stretch > 1, context,
                  walk(piece.shape, {entry_strides, piece.strides, coordinate(last + 1, last, stretch)}), body,
                  {2 * stretch});
    });
  }

  /// A line of more than `pitch` entries passes through in pieces, each sorted together with the best so far.
  void order_lines(const Context& context, const Tensor& indices, const Tensor& lines, Index pitch) const {
    const Index last = lines.rank() - 1;
    Sizes shape = lines.shape;
    shape[last] = pitch;
    const Sizes strides = contiguous_strides(shape);
    const Index count = lines.count() / length;
    auto* memory = static_cast<SortEntry*>(context.scratch("entries", 2 * count * pitch * Index{sizeof(SortEntry)}));
    SortBuffers buffers{memory, memory + count * pitch, count, pitch};
    for (Index first = 0, held = 0; first < length; held = kept) {
      const Tensor piece = lines.narrow(last, first, lesser((pitch - held) / picked * stretch, length - first));
      load(context, piece, first, buffers.entries + held, strides);
      merge_sort(context, buffers, held + entries_of(piece.size(last)), kept);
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
  Index stretch = 1, picked = 1;  // Of each stretch of a line, so many become entries.
};

void forward(const Context& context) {
  const Ordering op(context);
  const Tensor values = with_an_axis(context.output("values", op.output_shape));
  const Tensor indices = op.indices(context);
  if (values.count() == 0) return;
  const Index room = context.backend().limits().staging / 4;  // An entry is four times a float.
  const Index pitch = lesser(op.entries_of(op.length), greater(room, 2 * op.kept));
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
}  // namespace opdiff::kernels::sort
