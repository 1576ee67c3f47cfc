#include "ops/kernels/products/groups.hpp"

#include "ops/kernels/core/executor.hpp"

namespace opdiff::kernels {

std::vector<Span> row_groups(const Context& context) {
  const Tensor input = context.any_input("input");
  const Tensor weight = context.any_input("weight");
  const Tensor sizes = context.any_input("group_sizes");
  require(input.rank() == 2 && weight.rank() == 3 && input.size(1) == weight.size(2),
          "input must be [rows, depth], and weight [groups, features, depth]");
  require(weight.size(0) > 0 && sizes.shape == Sizes{weight.size(0)}, "group_sizes needs one value for each group");
  require(sizes.dtype.code == kDLInt && sizes.dtype.bits >= 32, "group_sizes must be i64 or i32");
  const Index rows = input.size(0);
  const Tensor dense = context.scratch("group sizes", plugin::kI64, sizes.shape);
  if (context.planning()) return {{0, rows}, {rows, 0}};

  convert(context, dense, sizes);
  Sizes on_host(sizes.count());
  executor::read_back(context, on_host.data(), dense.address, on_host.size() * sizeof(Index));
  std::vector<Span> groups;
  Index first = 0;
  for (const Index size : on_host) {
    require(0 <= size && size <= rows - first,
            "the groups' sizes must not be negative, or add up to more than the rows");
    groups.push_back({first, size});
    first += size;
  }
  groups.push_back({first, rows - first});
  return groups;
}

}  // namespace opdiff::kernels
