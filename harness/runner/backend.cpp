#include "harness/runner/backend.hpp"

#include <csignal>

#include "harness/core/interrupt.hpp"
#include "harness/runner/postmortem.hpp"

namespace opdiff {
namespace {

// A framework's first import, or a driver's compilation of a plug-in's PTX, can take minutes.
constexpr double kStartSeconds = 600;
constexpr double kErrandSeconds = 120;

}  // namespace

Backend::~Backend() {
  if (worker_ && interrupting_signal() == 0) worker_->finish();
}

const Hello& Backend::open() {
  if (worker_) return hello_;
  hello_ = {.unavailable = spec_.missing};
  if (!spec_.missing.empty()) return hello_;
  loss_.reset();
  auto worker = std::make_unique<WorkerProcess>(
      std::vector<std::string>{spec_.library, spec_.option, spec_.strict ? "strict" : "default"}, spec_.variables);
  try {
    hello_ = parse_hello(worker->receive(kStartSeconds));
  } catch (const WorkerLost& loss) {
    Result ending;
    describe_loss(loss, *worker, kStartSeconds, false, ending);
    hello_.unavailable = "while it was loaded, " + ending.message + (ending.log.empty() ? "" : ": " + ending.log);
  }
  if (hello_.unavailable.empty()) {
    worker->take_log();
    worker_ = std::move(worker);
  }
  return hello_;
}

bool Backend::offers(const std::string& op) const {
  return hello_.ops.empty() || std::ranges::find(hello_.ops, op) != hello_.ops.end();
}

RunReply Backend::run(const Request& request, double seconds) {
  const std::string bytes = worker_->ask(serialize(request), seconds);
  try {
    return parse_reply(bytes);
  } catch (const std::exception&) {
    return {Verdict::crash, "the worker's answer was garbled, as by a damaged heap", "a garbled answer"};
  }
}

std::vector<double> Backend::read(const Output& output, std::span<const std::int64_t> positions) {
  std::vector<double> values;
  values.reserve(positions.size());
  const std::scoped_lock lock(mutex_);
  if (loss_) throw WorkerLost(*loss_);
  Window& window = worker_->window();
  while (!positions.empty()) {
    const auto part = positions.first(std::min<std::size_t>(positions.size(), Window::kElements));
    positions = positions.subspan(part.size());
    const bool listed = std::ranges::adjacent_find(part, [](auto a, auto b) { return b != a + 1; }) != part.end();
    if (listed) std::ranges::copy(part, window.positions);
    try {
      worker_->ask(serialize(FetchRequest{output.name, part[0], std::ssize(part), listed}), kErrandSeconds);
    } catch (const WorkerLost& loss) {
      loss_ = loss;
      throw;
    }
    for (std::int64_t i = 0; i < std::ssize(part); ++i) {
      values.push_back(decode(output.dtype, load_bits(window.elements, byte_width(output.dtype), i)));
    }
  }
  return values;
}

void Backend::release_memory() {
  if (worker_) worker_->ask(serialize(ReleaseRequest()), kErrandSeconds);
}

}  // namespace opdiff
