#include "reference/pooling/max_pool_gradient.hpp"

#include <numeric>
#include <utility>

namespace opdiff {
namespace {

// A plane keeps a claim for each element of each window at worst, so this bounds its memory.
constexpr double kCostliestPlane = 1 << 21;

// A window's gradient, at one of that window's maxima.
struct Claim {
  std::int64_t position;
  double grad;
  bool tied;
  bool first;  // Where the gradient goes if no backend is there to choose.
};

// One element's gradient, given its claims and what the backend wrote there.
Num routed(std::span<const Claim> claims, std::optional<double> chosen) {
  Sum first, least, most;
  for (const Claim& claim : claims) {
    const Num term = Num::exact(claim.grad);
    if (claim.first) first.add(term);
    if (!claim.tied || claim.grad < 0) least.add(term);
    if (!claim.tied || claim.grad > 0) most.add(term);
    if (claim.tied && chosen && !term.is_finite()) return Num::undecidable();
  }
  if (!chosen || std::ranges::none_of(claims, &Claim::tied)) return first.as_output();
  const Num low = least.total();
  const Num high = most.total();
  if (!low.is_finite() || !high.is_finite()) return Num::undecidable();
  if (*chosen >= high.value) return high;
  return *chosen > low.value ? Num::within(*chosen, std::max(low.bound, high.bound)) : low;
}

// Groups of elements that ties connect, each named by one member.
class TiedGroups {
 public:
  explicit TiedGroups(std::int64_t size) : parents_(size) { std::iota(parents_.begin(), parents_.end(), 0); }

  std::int64_t of(std::int64_t member) {
    while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
    return member;
  }
  void join(std::int64_t a, std::int64_t b) { parents_[of(a)] = of(b); }

 private:
  std::vector<std::int64_t> parents_;
};

// What a group's windows send, less what the backend gave its members.
struct Balance {
  long double missing = 0;
  double tolerance = 0;
};

struct Router {
  Pooling pooling;
  Tensor input;
  Tensor grad;

  // Visits each maximum of a window, with a claim whose position is within the plane.
  template <class Visit>
  void for_each_claim(const Dims& out, Visit visit) const {
    const Lattice window = pooling.window(out);
    Num largest = Num::exact(-HUGE_VAL);
    std::int64_t ties = 0;
    const auto is_largest = [&](const Num& x) { return largest.is_nan() ? x.is_nan() : x.value == largest.value; };
    window.for_each([&](const Dims& index) {
      const Num x = without_bound(input(index));
      if (!is_largest(x) && (x.is_nan() || x.value > largest.value)) largest = x, ties = 0;
      ties += is_largest(x) ? 1 : 0;
    });
    bool first = true;
    window.for_each([&](const Dims& index) {
      if (is_largest(input(index)))
        visit(Claim{position_of(index), grad(out).value, ties > 1, std::exchange(first, false)});
    });
  }

  std::int64_t position_of(const Dims& index) const { return ravel(index.with(0, 0).with(1, 0), input.shape()); }

  void put_element(const Dims& at, Slice& slice) const {
    std::vector<Claim> claims;
    pooling.windows_over(at).for_each([&](const Dims& out) {
      for_each_claim(out, [&](const Claim& claim) {
        if (claim.position == position_of(at)) claims.push_back(claim);
      });
    });
    const bool tied = std::ranges::any_of(claims, &Claim::tied);
    slice.put(at, routed(claims, tied ? slice.chosen("grad_input", at) : std::nullopt));
  }

  // By position.
  std::vector<Claim> claims_in_plane(const Dims& start, TiedGroups& groups) const {
    std::vector<Claim> claims;
    for (const Dims& out : Indices(pooling.output_shape().from(2))) {
      for_each_claim(concat(start[0], start[1], out), [&](const Claim& claim) {
        if (!claim.first) groups.join(claim.position, claims.back().position);
        claims.push_back(claim);
      });
    }
    std::ranges::stable_sort(claims, {}, &Claim::position);
    return claims;
  }

  void put_plane(const Dims& start, Slice& slice) const {
    const Dims pixels = input.shape().from(2);
    const auto index_of = [&](std::int64_t position) { return concat(start[0], start[1], unravel(position, pixels)); };
    TiedGroups groups(element_count(pixels));
    const std::vector<Claim> claims = claims_in_plane(start, groups);
    std::vector<Num> numbers(element_count(pixels));
    std::map<std::int64_t, Balance> balances;
    for (auto next = claims.begin(); next != claims.end();) {
      const std::int64_t position = next->position;
      const auto end = std::find_if(next, claims.end(), [&](const Claim& claim) { return claim.position != position; });
      const std::span<const Claim> own(std::exchange(next, end), end);
      const bool tied = std::ranges::any_of(own, &Claim::tied);
      const std::optional<double> chosen = tied ? slice.chosen("grad_input", index_of(position)) : std::nullopt;
      numbers[position] = routed(own, chosen);
      if (chosen) book(balances[groups.of(position)], own, *chosen, numbers[position]);
    }
    for (const auto& [position, balance] : balances) {
      // The member that names a group answers for what the group lost or gained.
      if (std::abs(balance.missing) <= balance.tolerance || !std::isfinite(balance.tolerance)) continue;
      const double given = slice.chosen("grad_input", index_of(position)).value_or(0);
      numbers[position] = Num::within(given + balance.missing, balance.tolerance);
    }
    for (std::int64_t position = 0; position < std::ssize(numbers); ++position) {
      slice.put(index_of(position), numbers[position]);
    }
  }

  static void book(Balance& balance, std::span<const Claim> claims, double given, const Num& right) {
    for (const Claim& claim : claims) balance.missing += claim.first ? claim.grad : 0;
    balance.missing -= given;
    balance.tolerance += right.is_finite() && std::isfinite(given) ? stored(right).bound : HUGE_VAL;
  }
};

}  // namespace

Slicing max_pool_gradient(const Pooling& pooling, const Tensor& input, const Tensor& grad) {
  const Router router{pooling, input, grad};
  const std::int64_t pixels = element_count(input.shape().from(2));
  const double plane_cost = pooling.window_cost() * element_count(pooling.output_shape().from(2));
  if (pixels > kLargestSlice || plane_cost > kCostliestPlane) {
    return by_slice({}, 2 * pooling.overlap_cost() * pooling.window_cost(),
                    [router](const Dims& at, Slice& slice) { router.put_element(at, slice); });
  }
  std::vector<int> axes(input.rank() - 2);
  std::iota(axes.begin(), axes.end(), 2);
  return by_slice(axes, 2 * plane_cost + pixels,
                  [router](const Dims& start, Slice& slice) { router.put_plane(start, slice); });
}

}  // namespace opdiff
