#include "harness/runner/backend.hpp"

#include "harness/cases/user_op.hpp"
#include "harness/numerics/bulk.hpp"
#include "harness/numerics/packing.hpp"
#include "harness/runner/patience.hpp"
#include "harness/runner/postmortem.hpp"
#include "reports/printable.hpp"

namespace opdiff {
namespace {

constexpr double kCopyRateSeconds = 120;
constexpr double kCloseSeconds = 30;

thread_local std::vector<Backend*> backends_of_thread;

}  // namespace

Backend::Backend(BackendSpec spec) : spec_(std::move(spec)) { backends_of_thread.push_back(this); }

Backend::~Backend() {
  std::erase(backends_of_thread, this);
  try {
    if (worker_) worker_->finish(kLeastPatience);
  } catch (...) {  // Whoever cares how it ends has retired it.
    discard_worker();
  }
}

void Backend::retire_worker() {
  if (!worker_ || hangs_in_close_) return discard_worker();
  const double seconds = std::max(spec_.timeout.value_or(kCloseSeconds), kLeastPatience);
  bool in_close = false;
  try {
    worker_->ask(serialize(IdleRequest()), seconds);
    in_close = true;
    worker_->finish(seconds);
  } catch (const WorkerLost& loss) {
    describe_loss(loss, *worker_, true, bad_ending_.emplace(BadEnding{{}, in_close, history_}).result);
    hangs_in_close_ = loss.timed_out;
  }
  discard_worker();
}

bool Backend::retire_used_workers() {
  bool any = false;
  for (Backend* backend : backends_of_thread) {
    if (!backend->worker_ || backend->history_.size() <= (backend == this ? 1 : 0)) continue;
    backend->retire_worker();
    any = true;
  }
  return any;
}

const Hello& Backend::open() {
  if (worker_) return hello_;
  hello_ = {.unavailable = spec_.missing};
  if (!spec_.missing.empty()) return hello_;
  if (takes_turns_) vacate_gpus();
  start_worker();
  if (worker_ || hello_.misnamed) return hello_;
  // Each library has its own words for a GPU that is taken, and some crash, so the test is to try again alone.
  const std::vector<Backend*> rivals = vacate_gpus();
  if (rivals.empty()) return hello_;
  start_worker();
  if (!worker_ || !hello_.on_gpu) return hello_;
  takes_turns_ = true;
  for (Backend* rival : rivals) rival->takes_turns_ = true;
  return hello_;
}

std::vector<Backend*> Backend::vacate_gpus() {
  std::vector<Backend*> ended;
  for (Backend* backend : backends_of_thread) {
    if (!backend->worker_ || !backend->hello_.on_gpu) continue;
    backend->retire_worker();
    ended.push_back(backend);
  }
  return ended;
}

void Backend::start_worker() {
  hello_ = {};
  loss_.reset();
  history_.clear();
  auto worker = std::make_unique<WorkerProcess>(
      std::vector<std::string>{spec_.library, spec_.option, spec_.strict ? "strict" : "default"}, spec_.variables);
  try {
    hello_ = parse_hello(worker->greeting(spec_.name, spec_.timeout));
  } catch (const WorkerLost& loss) {
    Result ending;
    describe_loss(loss, *worker, false, ending);
    hello_.unavailable = "while it was loaded, " + ending.message + (ending.log.empty() ? "" : ":\n" + ending.log);
  }
  hello_.unavailable = abridged(std::move(hello_.unavailable));
  hello_.device = abridged(std::move(hello_.device));
  for (auto& [library, version] : hello_.libraries) version = abridged(std::move(version));
  if (hello_.unavailable.empty()) {
    worker->take_log();
    worker_ = std::move(worker);
  }
}

bool Backend::offers(const std::string& op) const {
  if (spec_.is_shipped && hides_built_in(op)) return false;
  return hello_.ops.empty() || std::ranges::find(hello_.ops, op) != hello_.ops.end();
}

bool Backend::opts_in(const std::string& feature) const {
  return spec_.is_recorded() || std::ranges::count(hello_.features, feature) > 0;  // A recording reads no input.
}

RunReply Backend::run(RunRequest request, double seconds) {
  errand_seconds_ = std::max(seconds, kLeastPatience);
  places_ = places_in_window(request.outputs);
  const std::string bytes = worker_->ask(serialize(Request(std::move(request))), seconds);
  try {
    RunReply reply = parse_reply(bytes);
    for (std::string* text : {&reply.message, &reply.cause, &reply.algorithm, &reply.no_backward}) {
      *text = abridged(std::move(*text));
    }
    return reply;
  } catch (const std::exception&) {
    return {Verdict::crash, "the worker's answer was garbled, as by a damaged heap", "a garbled answer"};
  }
}

const char* Backend::in_window(const Output& output) const {
  if (places_.empty()) return nullptr;
  return reinterpret_cast<const char*>(worker_->window().elements + places_.at(output.name));
}

void Backend::fetch(const Output& output, const Tile& tile, bool listed, double* values) {
  if (loss_) throw WorkerLost(*loss_);
  try {
    worker_->ask(serialize(FetchRequest{output.name, tile, listed}), errand_seconds_);
  } catch (const WorkerLost& loss) {
    loss_ = loss;
    throw;
  }
  decode_all(output.dtype, worker_->window().elements, tile.size(), values);
}

std::vector<double> Backend::read_packed(const Output& output, std::span<const std::int64_t> positions) {
  std::vector<std::int64_t> bytes(positions.size());
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = dense_offset(output.dtype, output.shape, positions[i]) / 2;
  std::vector<double> values = read({.name = output.name, .dtype = DType::u8}, bytes);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto byte = static_cast<std::uint64_t>(values[i]);
    const std::int64_t half = dense_offset(output.dtype, output.shape, positions[i]) % 2;
    values[i] = decode(output.dtype, load_element(&byte, output.dtype, half));
  }
  return values;
}

std::vector<double> Backend::read(const Output& output, std::span<const std::int64_t> positions) {
  if (is_packed(output.dtype)) return read_packed(output, positions);
  std::vector<double> values(positions.size());
  if (const char* elements = in_window(output)) {
    for (std::size_t i = 0; i < positions.size(); ++i) {
      values[i] = decode(output.dtype, load_bits(elements, byte_width(output.dtype), positions[i]));
    }
    return values;
  }
  const std::scoped_lock lock(mutex_);
  for (std::size_t done = 0; done < positions.size(); done += Window::kElements) {
    const auto part = positions.subspan(done, std::min<std::size_t>(positions.size() - done, Window::kElements));
    const bool listed = std::ranges::adjacent_find(part, [](auto a, auto b) { return b != a + 1; }) != part.end();
    if (listed) std::ranges::copy(part, worker_->window().positions);
    fetch(output, {part[0], std::ssize(part)}, listed, &values[done]);
  }
  return values;
}

void Backend::read_tile(const Output& output, const Tile& tile, double* values) {
  if (is_packed(output.dtype)) return OutputReader::read_tile(output, tile, values);
  const int width = byte_width(output.dtype);
  if (const char* elements = in_window(output)) {
    for (std::int64_t row = 0; row < tile.rows; ++row) {
      decode_all(output.dtype, elements + (tile.first + row * tile.pitch) * width, tile.length,
                 values + row * tile.length);
    }
    return;
  }
  // As many whole rows as fit, or else part of one.
  const std::int64_t room = sizeof(Window::elements) / width;
  const std::int64_t rows = std::max<std::int64_t>(room / tile.length, 1);
  const std::scoped_lock lock(mutex_);
  for (std::int64_t row = 0; row < tile.rows; row += rows) {
    for (std::int64_t along = 0; along < tile.length; along += room) {
      const Tile part{tile.first + row * tile.pitch + along, std::min(room, tile.length - along),
                      std::min(rows, tile.rows - row), tile.pitch};
      fetch(output, part, false, values + row * tile.length + along);
    }
  }
}

Rate Backend::copy_rate() {
  Rate rate;
  try {
    rate = parse_rate(worker_->ask(serialize(CopyRateRequest()), kCopyRateSeconds));
  } catch (const WorkerLost& loss) {
    Result ending;
    describe_loss(loss, *worker_, false, ending);
    rate.failure = ending.message;
  }
  if (!rate.failure.empty()) discard_worker();  // Its device may have faulted.
  return rate;
}

void Backend::release_memory() {
  if (worker_) worker_->ask(serialize(ReleaseRequest()), errand_seconds_);
}

}  // namespace opdiff
