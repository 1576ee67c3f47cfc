// Every op's gradients against finite differences of its own forward pass, over its own random cases.
#include "tests/support/catch.hpp"
#include "tests/unit/reference_problem.hpp"

namespace opdiff::testing {
namespace {

constexpr double kStep = 0x1p-22;
// One-sided slopes further apart than this, in proportion, have a kink or a jump between them.
constexpr double kKink = 1e-3;
// For the rounding of the two forward passes, which the step divides.
constexpr double kNoise = 1e-7;
constexpr double kMostTerms = 30000;
constexpr int kCasesPerOp = 40;
constexpr int kMostDraws = 3000;
constexpr int kElementsPerGradient = 3;
// Zero agrees with too many wrong formulas to count.
constexpr int kLeastNonZero = 8;

// These arguments ask for something other than the derivative.
bool bends_the_gradient(const Draw& draw) { return draw.attrs.contains("padding_idx"); }

double terms_of(const Output& output) {
  return std::max(output.slicing.cost * element_count(output.grid()), static_cast<double>(element_count(output.shape)));
}

// By the name of its upstream gradient, each output that has one.
using Results = std::map<std::string, std::vector<std::vector<Num>>>;

Results results_of(const Op& op, const ReferenceProblem& problem) {
  Results results{{std::string(kUpstreamName), problem.candidates(problem.outputs().front().name)}};
  for (const std::string& output : op.upstreams) results[upstream_name(output)] = problem.candidates(output);
  return results;
}

// The slope of the sum of each output times its upstream gradient, over a step in one element of an input.
double slope(const Op& op, ReferenceProblem& problem, const Results& before, const std::string& input,
             std::int64_t position, double step) {
  const double x = problem.input(input, position);
  const double moved = x + step;
  problem.set_input(input, position, moved);
  const Results results = results_of(op, problem);
  problem.set_input(input, position, x);
  long double change = 0;
  for (const auto& [upstream, after] : results) {
    for (std::int64_t at = 0; at < std::ssize(after); ++at) {
      const Num& from = before.at(upstream)[at].at(0);
      const Num& to = after[at].at(0);
      if (from.is_undecidable() || to.is_undecidable()) return NAN;
      if (from.precise() != to.precise()) change += (to.precise() - from.precise()) * problem.input(upstream, at);
    }
  }
  return static_cast<double>(change / (moved - x));
}

// Adds to `compared`, for each gradient, how many of its elements were smooth and not zero.
void compare_gradients(const Op& op, ReferenceProblem& problem, Draw& draw, std::map<std::string, int>& compared) {
  const Results before = results_of(op, problem);
  for (const Output& gradient : problem.outputs()) {
    if (gradient.kind != Output::Kind::gradient || element_count(gradient.shape) == 0) continue;
    const std::string input = gradient.name.substr(gradient.name.find('_') + 1);
    int& count = compared[input.substr(0, input.find_first_of("0123456789"))];  // Numbered inputs count as one.
    for (int trial = 0; trial < kElementsPerGradient; ++trial) {
      const std::int64_t position = draw.between(0, element_count(gradient.shape) - 1);
      const double above = slope(op, problem, before, input, position, kStep);
      const double below = slope(op, problem, before, input, position, -kStep);
      const double central = (above + below) / 2;
      const double gap = std::abs(above - below);
      const std::vector<Num> claimed = problem.candidates_at(gradient.name, unravel(position, gradient.shape));
      REQUIRE(!claimed.empty());
      if (!(gap <= kKink * (1 + std::abs(central))) || claimed[0].is_undecidable()) continue;
      // Where the function is smooth, its derivative lies between the one-sided slopes.
      const double within = gap + kNoise * (1 + std::abs(central));
      CAPTURE(gradient.name, position, central, claimed[0].value);
      CHECK(
          std::ranges::any_of(claimed, [&](const Num& x) { return std::abs(x.value - central) <= within + x.bound; }));
      count += std::abs(central) > 1000 * (within + claimed[0].bound) ? 1 : 0;
    }
  }
}

std::unique_ptr<ReferenceProblem> drawn_problem(const Op& op, Draw& draw, int seed) {
  try {
    op.draw(draw);
    auto problem = std::make_unique<ReferenceProblem>(op, draw, seed);
    return terms_of(problem->outputs().front()) > kMostTerms || bends_the_gradient(draw) ? nullptr : std::move(problem);
  } catch (const Invalid&) {
    return nullptr;
  }
}

TEST_CASE("every op's gradients match its finite differences", "[reference][gradients]") {
  for (const Op* op : all_ops()) {
    CAPTURE(op->name);
    std::map<std::string, int> compared;
    int cases = 0;
    for (int seed = 0; seed < kMostDraws && cases < kCasesPerOp; ++seed) {
      CAPTURE(seed);
      Draw draw(stream_key(seed, op->name), DType::f64);
      if (const auto problem = drawn_problem(*op, draw, seed)) {
        compare_gradients(*op, *problem, draw, compared);
        ++cases;
      }
    }
    CHECK(cases == kCasesPerOp);
    for (const auto& entry : compared) {
      CAPTURE(entry.first);
      CHECK(entry.second >= kLeastNonZero);
    }
  }
}

}  // namespace
}  // namespace opdiff::testing
