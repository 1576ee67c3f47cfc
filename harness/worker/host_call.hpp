// The host's side of one opdiff_call: what the backend is shown, and the answers to its requests.
#pragma once

#include <deque>
#include <mutex>
#include <set>

#include "harness/worker/attr_view.hpp"
#include "harness/worker/loans.hpp"
#include "harness/worker/protocol.hpp"

namespace opdiff {

/// When memory that a backend asks for has its poison and guards.
enum class Lending {
  in_order,  ///< Before any later work on the call's stream.
  awaited    ///< Before the backend gets it, since that may work on a stream of its own.
};

class HostCall {
 public:
  HostCall(const RunRequest& request, opdiff_session& session, Pool& pool, Lending lending, Poison poison);

  opdiff_call* raw() { return &call_; }
  Loans& loans() { return loans_; }

  /// Allocates and fills the inputs, once the backend has accepted the case. Throws OutOfMemory.
  void lend_inputs();
  /// Whether the backend may write to an input: the op updates it, an output aliases it, or the backend has said so.
  bool may_change(const Operand& input) const;
  /// Gives those inputs their first values again.
  /// Unless `repeat` is 0, the first float input from a file is scaled by a factor that depends on it, so that a
  /// backend which remembers its last answer is timed at work.
  void restore_inputs(int repeat);
  /// Where an output is, which for one that is updated or aliased is an input. Null if the backend never asked for it.
  Loan* result(const std::string& name);
  /// All that the backend has named.
  std::string algorithm() const;

  std::string message;
  std::vector<std::string> variants;
  /// The first request for memory that was refused. It decides the run, whatever the backend then returns.
  std::optional<RunReply> refusal;

 private:
  void show_inputs();
  void connect_callbacks();
  /// The input in whose memory an output lies, or null.
  const Operand* home_of(const std::string& output) const;
  const DLTensor* output(const std::string& name, DLDataType dtype, int rank, const std::int64_t* shape,
                         const std::int64_t* strides);
  void* workspace(const std::string& name, std::uint64_t bytes);
  /// Runs a request for memory, and turns an exception into a refusal.
  template <class Lend>
  auto guarded(Lend lend) -> decltype(lend());

  const RunRequest& request_;
  Device& device_;
  Loans loans_;
  std::vector<std::string> algorithms_;
  std::set<std::string> overwritten_;
  std::set<std::string> asked_for_;  // Of the outputs that alias an input.
  Lending lending_;
  bool inputs_lent_ = false;
  std::mutex mutex_;  // Frameworks call back from their own threads.
  opdiff_call call_{};
  std::vector<Operand> layouts_;
  std::deque<opdiff_input> inputs_;
  AttrView attrs_;
  std::vector<const opdiff_input*> input_list_;
};

}  // namespace opdiff
