#include "harness/worker/op_call.hpp"

#include <deque>

#include "harness/definition/problem.hpp"
#include "harness/numerics/packing.hpp"
#include "harness/system/float_mode.hpp"
#include "harness/system/text.hpp"
#include "harness/worker/attr_view.hpp"
#include "harness/worker/dlpack_types.hpp"

namespace opdiff {
namespace {

// In a float, a NaN that no arithmetic gives.
constexpr std::uint64_t kUnwritten = ~std::uint64_t{0};

struct Storage {
  Storage(const Array& layout, bool has_data)
      : array{layout.name, layout.dtype, layout.shape},
        strides(dense_strides(array.dtype, array.shape)),
        count(has_data ? element_count(array.shape) : 0),
        // Eight bytes an element, and one more: a small overrun damages nothing, and `data` is never NULL.
        memory(count + 1, kUnwritten),
        tensor{has_data ? memory.data() : nullptr,
               {kDLCPU, 0},
               array.shape.rank(),
               to_dlpack(array.dtype),
               &array.shape[0],
               &strides[0]} {}

  Array read() const {
    Array result = array;
    const int width = byte_width(array.dtype);
    for (std::int64_t i = 0; i < count; ++i) {
      const std::uint64_t bits = load_element(memory.data(), array.dtype, dense_offset(array.dtype, array.shape, i));
      require(!is_float(array.dtype) || bits != kUnwritten >> (64 - 8 * width), "it did not write element {} of {}", i,
              in_quotes(array.name));
      result.values.push_back(decode(array.dtype, bits));
    }
    return result;
  }

  Array array;
  Dims strides;
  std::int64_t count;
  std::vector<std::uint64_t> memory;
  DLTensor tensor;
};

const DLTensor* find(const std::deque<Storage>& all, std::string_view name) {
  const auto found = std::ranges::find_if(all, [&](const Storage& each) { return each.array.name == name; });
  return found == all.end() ? nullptr : &found->tensor;
}

class OpCall {
 public:
  OpCall(const std::string& op, const OpQuestion& question)
      : has_data_(question.step != "shapes"), attrs_(question.attrs) {
    const DefaultFloatMode mode;
    for (const Array& array : question.arrays) {
      const bool is_parameter = std::ranges::count(question.parameters, array.name) > 0;
      add_input(array, question.step == "backward" && is_parameter && is_float(array.dtype));
    }
    call_ = {.struct_size = sizeof call_, .host = this, .op = op.c_str(), .dtype = to_dlpack(question.dtype)};
    call_.input_count = std::ssize(input_list_);
    call_.inputs = input_list_.data();
    attrs_.show_in(call_);
    call_.input = [](opdiff_call* call, const char* name) { return find(of(call).inputs_, name); };
    call_.message = [](opdiff_call* call, const char* text) { of(call).message_ = text; };
    call_.output = [](opdiff_call* call, const char* name, DLDataType dtype, std::int32_t rank,
                      const std::int64_t* shape,
                      const std::int64_t*) { return of(call).output(name, dtype, rank, shape); };
  }

  OpAnswer run(opdiff_status (*step)(opdiff_call*)) {
    const opdiff_status status = step(&call_);
    if (!refusal_.empty()) return {refusal_};
    if (status != OPDIFF_OK) return {message_.empty() ? "it gave no reason" : message_, status == OPDIFF_INVALID};
    const DefaultFloatMode mode;
    OpAnswer answer;
    for (const Storage& output : outputs_) answer.arrays.push_back(output.read());
    return answer;
  }

 private:
  static OpCall& of(opdiff_call* call) { return *static_cast<OpCall*>(call->host); }

  void add_input(const Array& array, bool wants_grad) {
    Storage& input = inputs_.emplace_back(array, has_data_);
    const int width = byte_width(array.dtype);
    for (std::int64_t i = 0; i < input.count; ++i) {
      store_element(input.memory.data(), array.dtype, dense_offset(array.dtype, array.shape, i),
                    encode(array.dtype, array.values.at(i)));
    }
    input_list_.push_back(&views_.emplace_back(
        opdiff_input{sizeof(opdiff_input), input.array.name.c_str(), input.tensor, width, wants_grad ? 1 : 0}));
  }

  // No exception may pass through the library's C frames.
  const DLTensor* output(const char* name, DLDataType dtype, int rank, const std::int64_t* shape) try {
    if (const DLTensor* lent = find(outputs_, name)) return lent;
    const std::optional<DType> known = from_dlpack(dtype);
    if (!known) throw Invalid("opdiff has no such dtype");
    return &outputs_.emplace_back(Array{name, *known, Dims(std::vector(shape, shape + rank))}, has_data_).tensor;
  } catch (const std::exception& error) {
    refusal_ = fmt::format("it asked for {}, which cannot be: {}", in_quotes(name), error.what());
    return nullptr;
  }

  bool has_data_;
  AttrView attrs_;
  std::deque<Storage> inputs_;
  std::deque<Storage> outputs_;
  std::deque<opdiff_input> views_;
  std::vector<const opdiff_input*> input_list_;
  opdiff_call call_{};
  std::string message_;
  std::string refusal_;
};

}  // namespace

OpAnswer call_op(const opdiff_op& op, const OpQuestion& question) try {
  const std::string name(op.schema, std::strcspn(op.schema, " ("));
  const auto step = question.step == "shapes" ? op.shapes : question.step == "reference" ? op.reference : op.backward;
  return OpCall(name, question).run(step);
} catch (const std::exception& error) {
  return {error.what()};
}

}  // namespace opdiff
