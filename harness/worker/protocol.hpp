// What the runner and a worker say to each other. Both ends come from one build, so it has no version.
#pragma once

#include <map>
#include <variant>

#include "harness/definition/attr.hpp"
#include "harness/definition/operand.hpp"
#include "harness/definition/screen.hpp"
#include "harness/numerics/allowance.hpp"
#include "reports/result.hpp"

namespace opdiff {

/// As opdiff_planted_bug.
struct PlantedBug {
  std::string name;
  std::string defect;
  std::vector<std::string> ops;
  bool needs_large_tensors = false;
  bool hangs = false;
};

/// A worker's first message.
struct Hello {
  std::string unavailable;  ///< Why the backend cannot run here; empty if it can.
  bool misnamed = false;    ///< That is the fault of the name on the command line.
  bool on_gpu = false;
  std::string device;
  std::map<std::string, std::string> libraries;
  std::vector<std::string> ops;       ///< Empty if the backend does not list them.
  std::vector<std::string> features;  ///< Those that it opts in to.
  std::vector<PlantedBug> planted_bugs;
};

struct OutputSpec {
  std::string name;
  DType dtype = DType::f32;
  Dims shape;
  bool gradient = false;
};

struct RunRequest {
  std::string op;
  DType dtype = DType::f32;
  std::string variant;
  Allowances allowed = 0;
  bool backward = false;
  bool must_be_rejected = false;
  std::vector<Operand> operands;
  Attrs attrs;
  std::vector<OutputSpec> outputs;
  std::string features;  ///< As in opdiff_call.
  double timed_for = 0;  ///< If not 0, the passes are repeated for about this many seconds, and timed.
};

/// Outputs that all fit in the window are left there after a run, which saves asking for each. This gives the place of
/// each in `Window::elements`, or none if they do not fit.
std::map<std::string, std::int64_t> places_in_window(const std::vector<OutputSpec>& outputs);

/// What is known of a run before any value is compared. `pass` means that nothing is wrong so far.
struct RunReply {
  Verdict verdict = Verdict::pass;
  std::string message;
  std::string cause;
  std::vector<std::string> variants;  ///< If there are any, nothing ran: each is to be asked for.
  std::string algorithm;
  Allowances declared = 0;
  std::map<std::string, Dims> readable;  ///< The outputs of the passes that finished, with their strides.
  std::string misshapen_output;
  std::string actual_shape;
  std::vector<double> forward_seconds;
  std::vector<double> backward_seconds;
  std::string no_backward;   ///< If the backend ran the forward pass and declined the backward one, why.
  std::int64_t damaged = 0;  ///< As in Result.
};

/// Asks for elements of the last run's output, through the window.
struct FetchRequest {
  std::string output;
  Tile tile;
  bool listed = false;  ///< The positions are in the window, and the tile only counts them.
};

/// Frees the last run's memory, as the next run would.
struct ReleaseRequest {};

/// Frees it too, and is answered once the threads that the backend left at work have ended.
struct IdleRequest {};

/// Is answered with the device's copy rate.
struct CopyRateRequest {};

struct Rate {
  double per_second = 0;
  std::string failure;  ///< Why it could not be measured; empty if it was.
};

using Request = std::variant<RunRequest, FetchRequest, ReleaseRequest, IdleRequest, CopyRateRequest>;

/// A fetch, a release or an idle spell is answered with an empty message.
std::string serialize(const Hello& hello);
std::string serialize(const Request& request);
std::string serialize(const RunReply& reply);
std::string serialize(const Rate& rate);
Hello parse_hello(std::string_view bytes);
Request parse_request(std::string_view bytes);
RunReply parse_reply(std::string_view bytes);
Rate parse_rate(std::string_view bytes);

/// As in "f32 [2, 3]".
inline std::string shape_text(DType dtype, const Dims& shape) {
  return std::string(name_of(dtype)) + " " + to_string(shape);
}

}  // namespace opdiff
