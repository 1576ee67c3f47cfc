#include "harness/worker/host_call.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/numerics/packing.hpp"
#include "harness/system/float_mode.hpp"
#include "harness/system/text.hpp"
#include "harness/worker/crash_handler.hpp"
#include "harness/worker/dlpack_types.hpp"

namespace opdiff {
namespace {

// Carries the verdict out of a request that cannot be granted.
struct Refusal {
  RunReply reply;
};

HostCall& host_of(opdiff_call* call) { return *static_cast<HostCall*>(call->host); }
const char* or_null(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }
std::string text_of(const char* text) { return text == nullptr ? "" : text; }

void add_once(std::vector<std::string>& names, const char* name) {
  if (name != nullptr && *name != '\0' && std::ranges::count(names, name) == 0) names.emplace_back(name);
}

Refusal wrong_shape(const std::string& name, const std::string& actual, const std::string& message) {
  return {{.verdict = Verdict::shape,
           .message = message,
           .cause = "wrong shape of " + name,
           .misshapen_output = name,
           .actual_shape = actual}};
}

void check_shape(const RunRequest& request, const std::string& name, std::optional<DType> dtype, int rank,
                 const std::int64_t* sizes) {
  const bool representable = dtype && rank >= 0 && rank <= kMaxRank && (rank == 0 || sizes != nullptr);
  const Dims shape = representable ? Dims(std::vector(sizes, sizes + rank)) : Dims();
  const std::string actual = representable ? shape_text(*dtype, shape)
                             : dtype       ? fmt::format("of rank {}", rank)
                                           : "of a dtype that opdiff does not have";
  if (request.must_be_rejected) {
    if (representable && std::ranges::all_of(shape, [](std::int64_t size) { return size >= 0; })) return;
    throw Refusal{{Verdict::accepted}};
  }
  const auto spec = std::ranges::find(request.outputs, name, &OutputSpec::name);
  if (spec == request.outputs.end()) {
    throw wrong_shape(name, actual,
                      fmt::format("the backend gave {}, which this case does not ask for", in_quotes(name)));
  }
  if (representable && dtype == spec->dtype && shape == spec->shape) return;
  throw wrong_shape(
      name, actual,
      fmt::format("{} is {}, but should be {}", in_quotes(name), actual, shape_text(spec->dtype, spec->shape)));
}

Dims checked_strides(const std::string& name, DType dtype, const Dims& shape, const std::int64_t* given) {
  if (given == nullptr) return dense_strides(dtype, shape);
  const Dims strides(std::vector(given, given + shape.rank()));
  if (!suits_packing(dtype, shape, strides)) {
    throw Invalid(
        fmt::format("the strides {} of {} split bytes of {}", to_string(strides), in_quotes(name), name_of(dtype)));
  }
  bool distinct = true;
  for (int axis = 0; axis < shape.rank(); ++axis) distinct = distinct && (shape[axis] < 2 || strides[axis] > 0);
  if (element_count(shape) == 0 || (distinct && is_non_overlapping(shape, strides))) return strides;
  throw Invalid(fmt::format("the strides {} of {} overlap or are negative", to_string(strides), in_quotes(name)));
}

void check_same_layout(const std::string& output, const Dims& strides, const Operand& aliased) {
  for (int axis = 0; axis < strides.rank() && element_count(aliased.shape) > 0; ++axis) {
    if (aliased.shape[axis] < 2 || strides[axis] == aliased.strides[axis]) continue;
    throw Refusal{
        {Verdict::skip, fmt::format("the backend asks for {} with other strides than those of {}, which it aliases",
                                    in_quotes(output), in_quotes(aliased.name))}};
  }
}

}  // namespace

HostCall::HostCall(const RunRequest& request, opdiff_session& session, Pool& pool, Lending lending, Poison poison)
    : request_(request),
      device_(pool.device()),
      loans_(pool, session.device_type, poison),
      lending_(lending),
      layouts_(request.operands),
      attrs_(request.attrs) {
  call_.struct_size = sizeof call_;
  call_.host = this;
  call_.session = &session;
  call_.op = request.op.c_str();
  call_.dtype = to_dlpack(request.dtype);
  call_.variant = request.variant.c_str();
  call_.allowed = request.allowed;
  call_.backward = request.backward ? 1 : 0;
  call_.features = request.features.c_str();
  call_.stream = device_.stream();
  note_algorithm("");
  show_inputs();
  attrs_.show_in(call_);
  connect_callbacks();
}

void HostCall::show_inputs() {
  for (Operand& operand : layouts_) {
    const DLTensor tensor{nullptr,
                          {call_.session->device_type, 0},
                          operand.shape.rank(),
                          to_dlpack(operand.dtype),
                          &operand.shape[0],
                          &operand.strides[0],
                          0};
    const std::int64_t shift = (operand.offset % (2 * kAlignment) * bit_width(operand.dtype) / 8) | kAlignment;
    inputs_.push_back({sizeof(opdiff_input), operand.name.c_str(), tensor, static_cast<std::int32_t>(shift & -shift),
                       operand.wants_grad ? 1 : 0, operand.updated ? 1 : 0, or_null(operand.gradient_of),
                       or_null(operand.aliased_by)});
    input_list_.push_back(&inputs_.back());
  }
  call_.input_count = std::ssize(input_list_);
  call_.inputs = input_list_.data();
}

template <class Lend>
auto HostCall::guarded(Lend lend) -> decltype(lend()) {
  const std::scoped_lock lock(mutex_);
  if (refusal) return nullptr;
  const DefaultFloatMode mode;
  try {
    if (!inputs_lent_) throw Invalid("`query` may not ask for memory");
    const std::size_t earlier = loans_.all().size();
    const auto lent = lend();
    if (lending_ == Lending::awaited && loans_.all().size() > earlier) device_.synchronize();
    return lent;
  } catch (const Refusal& refused) {
    refusal = refused.reply;
  } catch (const OutOfMemory& error) {
    refusal = {Verdict::skip, std::string("it needs ") + error.what(), std::string(kTooLittleMemory)};
  } catch (const std::exception& error) {
    refusal = {Verdict::error, error.what(), "a bad request for memory"};
  }
  return nullptr;
}

void HostCall::connect_callbacks() {
  call_.input = [](opdiff_call* call, const char* name) -> const DLTensor* {
    for (const opdiff_input& input : host_of(call).inputs_) {
      if (text_of(name) == input.name) return &input.tensor;
    }
    return nullptr;
  };
  call_.output = [](opdiff_call* call, const char* name, DLDataType dtype, std::int32_t rank, const std::int64_t* shape,
                    const std::int64_t* strides) {
    return host_of(call).guarded([&] { return host_of(call).output(text_of(name), dtype, rank, shape, strides); });
  };
  call_.workspace = [](opdiff_call* call, const char* name, std::uint64_t bytes) {
    return host_of(call).guarded([&] { return host_of(call).workspace(text_of(name), bytes); });
  };
  call_.message = [](opdiff_call* call, const char* text) {
    const std::scoped_lock lock(host_of(call).mutex_);
    host_of(call).message = text_of(text);
  };
  call_.algorithm = [](opdiff_call* call, const char* name) {
    const std::scoped_lock lock(host_of(call).mutex_);
    add_once(host_of(call).algorithms_, name);
    note_algorithm(host_of(call).algorithm().c_str());
  };
  call_.overwrites = [](opdiff_call* call, const char* name) {
    const std::scoped_lock lock(host_of(call).mutex_);
    host_of(call).overwritten_.insert(text_of(name));
  };
  call_.offer_variant = [](opdiff_call* call, const char* name) { add_once(host_of(call).variants, name); };
}

void HostCall::lend_inputs() {
  auto bytes = static_cast<double>(call_.workspace_estimate);
  for (const Operand& operand : request_.operands) {
    bytes += loans_.bytes_for(operand.dtype, operand.shape, operand.strides);
  }
  for (const OutputSpec& spec : request_.outputs) {
    if (home_of(spec.name) == nullptr)
      bytes += loans_.bytes_for(spec.dtype, spec.shape, dense_strides(spec.dtype, spec.shape));
  }
  loans_.require_room(bytes);
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    inputs_[i].tensor.data = loans_.lend_input(request_.operands[i]).buffer.data();
  }
  if (lending_ == Lending::awaited && bytes <= Loans::kSmallBytes) {  // These then share the inputs' wait.
    for (const OutputSpec& spec : request_.outputs) {
      if (home_of(spec.name) == nullptr) loans_.anticipate_output(spec.name, spec.dtype, spec.shape);
    }
  }
  inputs_lent_ = true;
}

bool HostCall::may_change(const Operand& input) const {
  return input.updated || !input.aliased_by.empty() || overwritten_.contains(input.name);
}

void HostCall::restore_inputs(int repeat) {
  const auto first_from_a_file = [&](bool (*is_of_kind)(DType)) {
    return std::ranges::find_if(request_.operands,
                                [&](const Operand& operand) { return is_of_kind(operand.dtype) && operand.read_file; });
  };
  auto stirred = first_from_a_file(is_float);
  if (stirred == request_.operands.end()) stirred = first_from_a_file(is_narrow_float);
  for (const Operand& operand : request_.operands) {
    const bool is_stirred = stirred != request_.operands.end() && &operand == &*stirred;
    if (!is_stirred && !may_change(operand)) continue;
    Operand values = operand;
    if (is_stirred && repeat > 0) {
      // A scale keeps signs, zeros and symmetries. Each is far from the last, or FP8 would round the change away.
      const double scale = 1 - (1 + repeat % 127 * 64 % 127) / 256.0;
      values.read_file = [&operand, scale](std::int64_t position) { return operand.read_file(position) * scale; };
    }
    loans_.find(Loan::Role::input, operand.name)->buffer.write_values(values);
  }
}

std::string HostCall::algorithm() const { return fmt::format("{}", fmt::join(algorithms_, ", ")); }

const Operand* HostCall::home_of(const std::string& output) const {
  for (const Operand& operand : request_.operands) {
    if (operand.updated ? operand.name == output : !output.empty() && operand.aliased_by == output) return &operand;
  }
  return nullptr;
}

Loan* HostCall::result(const std::string& name) {
  const Operand* home = home_of(name);
  if (home == nullptr) return loans_.find(Loan::Role::output, name);
  return home->updated || asked_for_.contains(name) ? loans_.find(Loan::Role::input, home->name) : nullptr;
}

const DLTensor* HostCall::output(const std::string& name, DLDataType dtype, int rank, const std::int64_t* shape,
                                 const std::int64_t* strides) {
  check_shape(request_, name, from_dlpack(dtype), rank, shape);
  if (const Loan* lent = result(name)) return &lent->tensor;
  const Dims sizes(std::vector(shape, shape + rank));
  const DType type = from_dlpack(dtype).value();
  const Dims steps = checked_strides(name, type, sizes, strides);
  if (const Operand* home = home_of(name)) {
    check_same_layout(name, steps, *home);
    asked_for_.insert(name);
    return &result(name)->tensor;
  }
  return &loans_.lend_output(name, type, sizes, steps).tensor;
}

void* HostCall::workspace(const std::string& name, std::uint64_t bytes) {
  const Loan* lent = loans_.find(Loan::Role::workspace, name);
  if (lent != nullptr && bytes <= static_cast<std::uint64_t>(lent->buffer.shape()[0])) return lent->buffer.data();
  return loans_.lend_workspace(name, bytes).buffer.data();
}

}  // namespace opdiff
