#include "harness/worker/serve.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "harness/system/float_mode.hpp"
#include "harness/system/system.hpp"
#include "harness/worker/abi.hpp"
#include "harness/worker/copy_timing.hpp"
#include "harness/worker/crash_handler.hpp"
#include "harness/worker/execution.hpp"
#include "harness/worker/file_uses.hpp"
#include "harness/worker/stragglers.hpp"

namespace opdiff {
namespace {

#define OPDIFF_ROW(constant, name, in_c, ...) static_assert((constant) == OPDIFF_ALLOW_##in_c);
OPDIFF_ALLOWANCES(OPDIFF_ROW)
#undef OPDIFF_ROW

opdiff_backend checked_table(const opdiff_backend* table) {
  if (table == nullptr) throw Invalid("opdiff_entry returned NULL");
  const opdiff_backend backend = compatible_copy(*table);
  if (backend.run == nullptr) throw Invalid("its table has no `run`, or does not start with OPDIFF_BACKEND_HEAD");
  return backend;
}

// 64 MiB with pages of 2 MiB. On the host, mapping is cheap.
constexpr std::int64_t kPooledGpuPages = 32;

std::vector<PlantedBug> listed_bugs(decltype(&opdiff_planted_bugs) list) {
  std::vector<PlantedBug> bugs;
  if (list == nullptr) return bugs;
  for (int number = 0; const opdiff_planted_bug* bug = list(number); ++number) {
    bugs.push_back({bug->name, bug->defect, words_of(bug->ops), bug->needs_large_tensors != 0, bug->hangs != 0});
  }
  return bugs;
}

class Server {
 public:
  explicit Server(Window& window) : window_(window) {}

  const Hello& open(const std::function<const opdiff_backend*()>& load, const ServeOptions& options) {
    try {
      const BackendFloatMode mode;
      backend_ = checked_table(load());
      if (options.find_planted_bugs) hello_.planted_bugs = listed_bugs(options.find_planted_bugs());
      open_session(options);
      hello_.on_gpu = session_.device_type == kDLCUDA;
      if (!hello_.on_gpu && session_.device_type != kDLCPU) throw Invalid("its device is neither kDLCPU nor kDLCUDA");
      device_ = hello_.on_gpu ? open_cuda_device(options.library_folder) : open_host_device();
      pool_.emplace(*device_, hello_.on_gpu ? kPooledGpuPages : 0);
      lending_ = hello_.on_gpu && !options.keeps_to_stream ? Lending::awaited : Lending::in_order;
    } catch (const std::exception& error) {
      hello_.unavailable = *error.what() == '\0' ? "it gave no reason" : error.what();
    }
    return hello_;
  }

  void close() {
    free_memory();
    note_step("close");
    const BackendFloatMode mode;
    if (backend_.close != nullptr) backend_.close(&session_);
    note_step("exit");
  }

  /// Takes back the host's memory as soon as the runner has no use for it, so that a late write faults however long
  /// the next case is in coming.
  void after_answer() {
    if (hello_.on_gpu || !execution_ || places_in_window(execution_->request().outputs).empty()) return;
    remember_loans();
    execution_.reset();
  }

  std::string operator()(RunRequest& request) {
    execution_.reset();
    RunReply reply = execution_.emplace(std::move(request), backend_, session_, *pool_, lending_).run(window_.elements);
    if (SuspectsByName suspects = execution_->take_suspects(); !suspects.empty() && !is_finding(reply.verdict)) {
      RunRequest again = execution_->request();
      execution_.emplace(std::move(again), backend_, session_, *pool_, lending_, std::move(suspects));
      reply = execution_->run(window_.elements);
    }
    return serialize(reply);
  }

  std::string operator()(const FetchRequest& fetch) {
    execution_.value()
        .output(fetch.output)
        .read(fetch.tile, fetch.listed ? window_.positions : nullptr, window_.elements);
    device_->synchronize();
    return "";
  }

  std::string operator()(const CopyRateRequest&) {
    free_memory();
    return serialize(measure_copy_rate(*device_));
  }

  std::string operator()(const ReleaseRequest&) {
    free_memory();
    return "";
  }

  std::string operator()(const IdleRequest&) {
    remember_loans();
    note_step(std::string(kIdleStep).c_str());
    free_memory();
    await_stragglers();
    note_step("");
    return "";
  }

 private:
  static Server& of(opdiff_session* session) { return *static_cast<Server*>(session->host); }

  void free_memory() {
    execution_.reset();
    pool_.value().clear();
  }

  void open_session(const ServeOptions& options) {
    session_ = {sizeof session_,      this,        options.option.c_str(), options.strict ? 1 : 0,
                backend_.device_type, backend_.ops};
    session_.features = backend_.features;
    session_.message = [](opdiff_session* session, const char* text) { of(session).message_ = text; };
    session_.describe = [](opdiff_session* session, const char* key, const char* value) {
      Hello& hello = of(session).hello_;
      (std::string_view(key) == "device" ? hello.device : hello.libraries[key]) = value;
    };
    note_step("open");
    const opdiff_status status = backend_.open == nullptr ? OPDIFF_OK : backend_.open(&session_);
    note_step("");
    hello_.misnamed = status == OPDIFF_INVALID;
    hello_.ops = words_of(session_.ops);
    hello_.features = words_of(session_.features);
    if (status != OPDIFF_OK) throw std::runtime_error(message_);
  }

  Window& window_;
  Hello hello_;
  std::string message_;
  opdiff_backend backend_{};
  opdiff_session session_{};
  std::unique_ptr<Device> device_;
  std::optional<Pool> pool_;
  Lending lending_ = Lending::in_order;
  std::optional<Execution> execution_;
};

}  // namespace

void serve(const std::function<const opdiff_backend*()>& load, const ServeOptions& options) {
  // A program that the backend starts must not keep the runner's socket open.
  for (const int descriptor : {kSocketDescriptor, kWindowDescriptor}) {
    checked_call(fcntl(descriptor, F_SETFD, FD_CLOEXEC), "a worker is started by opdiff alone");
  }
  // Half a rebuild or an upgrade would otherwise show as wrong values.
  if (lseek(kWindowDescriptor, 0, SEEK_END) != sizeof(Window))
    throw Invalid("this worker is from another build of opdiff");
  setvbuf(stdout, nullptr, _IONBF, 0);  // What is still in a buffer at a crash is lost.
  static const Mapping shared(kWindowDescriptor, sizeof(Window), true);  // A signal may come at any time until exit.
  Window& window = *reinterpret_cast<Window*>(shared.data());
  install_crash_handler(window.note);

  Server server(window);
  const Hello& hello = server.open(load, options);
  if (!send_answer(serialize(hello)) || !hello.unavailable.empty()) return;
  while (const std::optional<std::string> message = receive_message(kSocketDescriptor)) {
    Request request = parse_request(*message);
    if (!send_answer(std::visit(server, request))) break;
    server.after_answer();
  }
  server.close();
}

}  // namespace opdiff
