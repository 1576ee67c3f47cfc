// Kernels whose offsets are 32 bits wide. Below 2^31 they are the right ones.
#include "ops/faulty/bug.hpp"

namespace opdiff::faulty {
namespace {

using kernels::Acc;

// An offset that has wrapped below 0 fails the kernel's own bounds test, so the access is dropped without a sound.
template <class T, class IdxT>
struct Narrow {
  T* data;

  double load(Index offset) const {
    const Index narrow = static_cast<IdxT>(offset);
    return narrow < 0 ? 0 : static_cast<Acc<T>>(data[narrow]);
  }
  void store(Index offset, double value) const {
    if (const Index narrow = static_cast<IdxT>(offset); narrow >= 0) data[narrow] = T(static_cast<Acc<T>>(value));
  }
};

struct Tap {
  Index offset;
  double weight;
};

// The pixels that one output position reads, which are the same for every channel.
template <class Theta>
std::vector<Tap> taps_of(const Tensor& input, const Sizes& size, Index position, Theta theta) {
  const auto centre = [](Index i, Index n) {
    return n == 1 ? 0 : 2 * static_cast<double>(i) / static_cast<double>(n - 1) - 1;
  };
  const double x = centre(position % size[1], size[1]);
  const double y = centre(position / size[1], size[0]);
  const double column = (theta(0) * x + theta(1) * y + theta(2) + 1) / 2 * static_cast<double>(input.size(3) - 1);
  const double row = (theta(3) * x + theta(4) * y + theta(5) + 1) / 2 * static_cast<double>(input.size(2) - 1);
  std::vector<Tap> taps;
  for (const double i : {std::floor(row), std::floor(row) + 1}) {
    for (const double j : {std::floor(column), std::floor(column) + 1}) {
      if (!(i >= 0 && i < static_cast<double>(input.size(2)) && j >= 0 && j < static_cast<double>(input.size(3))))
        continue;
      taps.push_back({static_cast<Index>(i) * input.strides[2] + static_cast<Index>(j) * input.strides[3],
                      (1 - std::abs(row - i)) * (1 - std::abs(column - j))});
    }
  }
  return taps;
}

template <class T, class IdxT>
void transform(const Context& context, const Tensor& input, const Tensor& output) {
  Tensor theta = context.input("theta");
  if (theta.rank() == 2) theta = theta.split(1, {2, 3});
  const Narrow<T, IdxT> from{input.data<T>()};
  const Narrow<T, IdxT> to{output.data<T>()};
  const Sizes size{output.size(2), output.size(3)};
  const Index plane = size[0] * size[1];
  constexpr Index kRun = 1024;
  for (Index n = 0; n < input.size(0); ++n) {
    const auto entry = [&](Index i) {
      return Narrow<T, IdxT>{theta.data<T>()}.load(kernels::dot({n, i / 3, i % 3}, theta.strides));
    };
    for (Index first = 0; first < plane; first += kRun) {
      std::vector<std::vector<Tap>> taps(std::min(kRun, plane - first));
      for (Index i = 0; i < std::ssize(taps); ++i) taps[i] = taps_of(input, size, first + i, entry);
#pragma omp parallel for if (input.size(1) > kRun)
      for (Index c = 0; c < input.size(1); ++c) {
        Index at = n * output.strides[0] + c * plane + first;
        for (const std::vector<Tap>& pixel : taps) {
          double sum = 0;
          for (const Tap& tap : pixel)
            sum += tap.weight * from.load(n * input.strides[0] + c * input.strides[1] + tap.offset);
          to.store(at++, sum);
        }
      }
    }
  }
}

template <class T, class IdxT>
void rectify(const Tensor& input, const Tensor& output) {
  const Narrow<T, IdxT> from{input.data<T>()};
  const Narrow<T, IdxT> to{output.data<T>()};
  const bool dense = input.strides == output.strides;
  const Index count = output.count();
#pragma omp parallel for
  for (Index i = 0; i < count; ++i) {
    Index offset = dense ? i : 0;
    for (Index axis = 0; !dense && axis < input.rank(); ++axis) {
      offset += i / output.strides[axis] % input.size(axis) * input.strides[axis];
    }
    const double value = from.load(offset);
    to.store(i, value < 0 ? 0 : value);
  }
}

Index last_offset(const Tensor& tensor) {
  Index offset = 0;
  for (Index axis = 0; axis < tensor.rank(); ++axis) offset += (tensor.size(axis) - 1) * tensor.strides[axis];
  return offset;
}

template <class IdxT>
void forward(const Context& context) {
  const Tensor input = context.input("input");
  const bool samples = context.op() == "spatial_transformer";
  const Tensor output = context.output(
      "output",
      samples ? kernels::join({input.size(0), input.size(1)}, context.per_axis("output_size", 2)) : input.shape);
  const Index reach =
      std::max({last_offset(input), last_offset(output), samples ? last_offset(context.input("theta")) : 0});
  if (reach <= std::numeric_limits<IdxT>::max()) return right_forward(context);
  kernels::visit_float(input.dtype, [&]<class T>() {
    samples ? transform<T, IdxT>(context, input, output) : rectify<T, IdxT>(input, output);
  });
}

const Planted index32({.name = "index32",
                       .defect = "holds offsets in signed 32-bit integers",
                       .ops = {"spatial_transformer", "relu"},
                       .forward = forward<std::int32_t>,
                       .needs_large_tensors = true});

const Planted index32_unsigned({.name = "index32-unsigned",
                                .defect = "holds offsets in unsigned 32-bit integers, which wrap silently",
                                .ops = {"spatial_transformer", "relu"},
                                .forward = forward<std::uint32_t>,
                                .needs_large_tensors = true});

}  // namespace
}  // namespace opdiff::faulty
