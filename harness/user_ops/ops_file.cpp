#include "harness/user_ops/ops_file.hpp"

#include <unistd.h>

#include <condition_variable>
#include <future>

#include "harness/definition/problem.hpp"
#include "harness/runner/postmortem.hpp"
#include "harness/worker/python.hpp"

namespace opdiff {
namespace {

constexpr double kStartSeconds = 600;  // It may import a framework.

void sleep_until_stopped(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait(lock, stop, [] { return false; });
}

std::string loss_text(const WorkerLost& loss, const Result& ending, double seconds) {
  if (loss.timed_out) return fmt::format("it gave no answer in {:g} s", seconds);
  return ending.signal.empty() ? "its worker exited" : "its worker died of " + ending.signal;
}

}  // namespace

OpsFile::OpsFile(std::string path, std::optional<double> timeout) : path_(std::move(path)), timeout_(timeout) {
  require(path_ == kGraphLibrary || access(path_.c_str(), F_OK) == 0, "there is no such file");
  const Reply first = start();
  require(first.answer.failure.empty(), "{}{}", first.answer.failure, first.lost ? ": " + first.log : "");
  ops_ = first.answer.ops;
  require(!ops_.empty(), "it defines no op");
}

OpsFile::Reply OpsFile::start() {
  // Without a folder, the loader would search the system's.
  const std::string library = path_ != kGraphLibrary && path_.find('/') == std::string::npos ? "./" + path_ : path_;
  // A bound is measured by many short runs, which must not differ by how threads shared the work.
  // PyTorch gets the user's count back, so that its own result is what it would be in a kernel's worker.
  const char* threads = std::getenv("OMP_NUM_THREADS");
  const std::vector<std::string> variables{"OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1",
                                           std::string("OPDIFF_TORCH_THREADS=") + (threads == nullptr ? "" : threads)};
  std::packaged_task<std::unique_ptr<WorkerProcess>()> spawn([&] {
    return std::make_unique<WorkerProcess>(std::vector<std::string>{library, "", "ops"}, variables);
  });
  auto spawned = spawn.get_future();
  parent_ = std::jthread([task = std::move(spawn)](const std::stop_token& stop) mutable {
    task();
    sleep_until_stopped(stop);
  });
  worker_ = spawned.get();
  Reply first = exchange("", kStartSeconds);
  if (!first.answer.failure.empty()) worker_.reset();
  return first;
}

OpsFile::Reply OpsFile::exchange(std::string request, double seconds) {
  Reply reply{.lost = true};
  try {
    std::string piece = request.empty() ? worker_->greeting(path_, timeout_) : "";
    for (Pieces pieces(std::move(request)); !pieces.is_done();) piece = worker_->ask(pieces.next(), seconds);
    std::string bytes;
    while (!Pieces::append(piece, bytes)) piece = worker_->ask("", seconds);
    return {parse_answer(bytes), worker_->take_log()};
  } catch (const WorkerLost& loss) {
    Result ending;
    describe_loss(loss, *worker_, false, ending);
    reply.answer.failure = loss_text(loss, ending, seconds);
    reply.log = ending.log;
  } catch (const std::exception& error) {
    reply.answer.failure = std::string("its answer cannot be used: ") + error.what();
  }
  worker_.reset();
  return reply;
}

OpsFile::Reply OpsFile::ask(const OpQuestion& question, double seconds) {
  std::string request = serialize(question);
  const std::scoped_lock lock(mutex_);
  if (!worker_) {
    if (Reply first = start(); !worker_) return first;
  }
  return exchange(std::move(request), seconds);
}

}  // namespace opdiff
