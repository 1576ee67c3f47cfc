#include "harness/compare/evaluate.hpp"

#include <numeric>
#include <unordered_map>

#include "harness/compare/boundary_tracer.hpp"
#include "harness/system/interrupt.hpp"
#include "harness/system/parallel.hpp"

namespace opdiff {
namespace {

// A batch takes some milliseconds: enough to pay for a thread and a fetch, and little enough to share out evenly.
constexpr double kBatchCost = 1 << 18;
constexpr std::int64_t kBatchElements = 1 << 14;
// Each element of a slice in flight takes some hundred bytes.
constexpr std::int64_t kMostElementsInFlight = 2 * kLargestSlice;

class PagedChoices : public Choices {
 public:
  PagedChoices(const Problem& problem, OutputReader* reader) : problem_(problem), reader_(reader) {}

  double chosen(std::string_view name, const Dims& index) override {
    const auto output = std::ranges::find(problem_.outputs, name, &Output::name);
    require(output != problem_.outputs.end(), "the reference reads \"{}\", which is no output", name);
    const std::int64_t position = ravel(index, output->shape);
    const std::int64_t first = position / kPage * kPage;
    if (pages_.size() > kMostPages) pages_.clear();
    std::vector<double>& page = pages_[first + (output - problem_.outputs.begin())];
    if (page.empty()) {
      std::vector<std::int64_t> positions(std::min(kPage, element_count(output->shape) - first));
      std::iota(positions.begin(), positions.end(), first);
      page = reader_->read(*output, positions);
    }
    return page[position - first];
  }

 private:
  static constexpr std::int64_t kPage = 1024;
  static constexpr std::size_t kMostPages = 2048;

  const Problem& problem_;
  OutputReader* reader_;
  std::unordered_map<std::int64_t, std::vector<double>> pages_;
};

struct Batch {
  std::vector<Expected> expected;
  std::vector<std::uint32_t> crossed;  // Beside `expected`, where reads are traced.
};

Batch compute_batch(const Evaluation& evaluation, std::int64_t begin, std::int64_t end) {
  const Sample& sample = evaluation.sample;
  const ArithmeticScope scope(evaluation.arithmetic);
  PagedChoices choices(evaluation.problem, evaluation.reader);
  std::optional<BoundaryTracer> tracer;
  if (evaluation.trace) tracer.emplace(evaluation.problem);
  Batch batch;
  batch.expected.reserve((end - begin) * sample.slice_elements);
  Slice sink(evaluation.output.shape, batch.expected, evaluation.reader == nullptr ? nullptr : &choices);
  const Dims grid = evaluation.output.grid();
  Dims start = unravel(sample.slice(begin), grid);
  for (std::int64_t i = begin; i < end; ++i, advance(start, grid)) {
    if (!sample.chosen.empty()) start = unravel(sample.slice(i), grid);
    evaluation.output.slicing.compute(start, sink);
    if (tracer) batch.crossed.resize(batch.expected.size(), tracer->take());
  }
  return batch;
}

std::vector<Element> compare_batch(const Evaluation& evaluation, const Batch& batch) {
  std::vector<std::int64_t> positions;
  positions.reserve(batch.expected.size());
  for (const Expected& expected : batch.expected) {
    if (positions.empty() || positions.back() != expected.position) positions.push_back(expected.position);
  }
  const bool compared = evaluation.reader != nullptr;
  const std::vector<double> actual =
      compared ? evaluation.reader->read(evaluation.output, positions) : std::vector<double>();

  std::vector<Element> elements;
  elements.reserve(positions.size());
  for (std::size_t i = 0; i < batch.expected.size(); ++i) {
    const auto& [position, number] = batch.expected[i];
    const bool alternative = !elements.empty() && elements.back().position == position;
    Element element{position, number, compared ? actual[elements.size() - alternative] : 0, 0,
                    batch.crossed.empty() ? 0 : batch.crossed[i]};
    if (compared && element.is_checked()) element.used = bound_used(number, element.actual, evaluation.output.dtype);
    if (!alternative) {
      elements.push_back(element);
    } else if (compared && element.used < elements.back().used) {
      elements.back() = element;
    }
  }
  return elements;
}

}  // namespace

double largest_spread(const Evaluation& evaluation) {
  const Sample& sample = evaluation.sample;
  const auto taken = static_cast<std::int64_t>(std::clamp<double>(0x1p24 / sample.slice_cost, 1, sample.count));
  const ArithmeticScope scope(evaluation.arithmetic);
  const Dims grid = evaluation.output.grid();
  std::vector<Expected> unused;
  Slice sink(evaluation.output.shape, unused, nullptr);
  for (std::int64_t i = 0; i < taken; ++i, unused.clear()) {
    const std::int64_t pick = taken == sample.count ? i : static_cast<std::int64_t>(random_bits(0, i) % sample.count);
    evaluation.output.slicing.compute(unravel(sample.slice(pick), grid), sink);
  }
  return sink.spread();
}

void OutputReader::read_tile(const Output& output, const Tile& tile, double* values) {
  std::vector<std::int64_t> positions(tile.size());
  for (std::int64_t slot = 0; slot < tile.size(); ++slot) positions[slot] = tile.position(slot);
  std::ranges::copy(read(output, positions), values);
}

void evaluate(const Evaluation& given, const std::function<bool(std::span<const Element>)>& visit) {
  const Sample& sample = given.sample;
  if (sample.count == 0) return;
  Evaluation evaluation = given;
  if (evaluation.arithmetic.allows(kTransform)) evaluation.arithmetic.spread = largest_spread(evaluation);

  const auto by_cost = static_cast<std::int64_t>(kBatchCost / sample.slice_cost);
  const std::int64_t size = std::max<std::int64_t>(std::min(by_cost, kBatchElements / sample.slice_elements), 1);
  const auto threads = std::min<std::int64_t>(core_count(), kMostElementsInFlight / sample.slice_elements);
  parallel_tasks((sample.count + size - 1) / size, static_cast<int>(threads), [&](std::int64_t number) {
    throw_if_interrupted();
    const std::int64_t begin = number * size;
    const std::int64_t end = std::min(begin + size, sample.count);
    const std::vector<Element> elements = compare_batch(evaluation, compute_batch(evaluation, begin, end));
    // A reference that left elements out would let them pass unseen.
    if (std::ssize(elements) != (end - begin) * sample.slice_elements) {
      throw std::logic_error(fmt::format("it gave {} elements of \"{}\" for {}", elements.size(), given.output.name,
                                         (end - begin) * sample.slice_elements));
    }
    return visit(elements);
  });
}

}  // namespace opdiff
