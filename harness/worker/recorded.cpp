#include "harness/worker/recorded.hpp"

#include <fmt/core.h>

#include <cmath>
#include <opdiff/plugin.hpp>

#include "harness/inputs/tensor_file.hpp"
#include "harness/numerics/packing.hpp"
#include "harness/worker/dlpack_types.hpp"

namespace opdiff {
namespace {

class Recorded {
 public:
  explicit Recorded(opdiff_session&) {}

  void query(const plugin::Call& call) {
    plugin::supported_if(!recordings(call).empty(), R"(the case has no "recorded" outputs)");
  }
  void run(const plugin::Call& call) { replay(call, false); }
  void backward(const plugin::Call& call) { replay(call, true); }

 private:
  static std::vector<const opdiff_attr*> recordings(const plugin::Call& call) {
    std::vector<const opdiff_attr*> found;
    std::copy_if(call.raw().attrs, call.raw().attrs + call.raw().attr_count, std::back_inserter(found),
                 [](const opdiff_attr* attr) { return std::string_view(attr->name).starts_with(kRecordedPrefix); });
    return found;
  }

  static void replay(const plugin::Call& call, bool gradients) {
    for (const opdiff_attr* recording : recordings(call)) {
      const std::string name = recording->name + kRecordedPrefix.size();
      if (name.starts_with("grad_") == gradients) copy(call, name, recording->text);
    }
  }

  static void copy(const plugin::Call& call, const std::string& name, const std::string& path) {
    const auto array = open_tensor(path);
    const DType due = dtype_named(call.text((std::string(kDTypePrefix) + name).c_str())).value();
    const DType dtype = array->dtype() == npy_dtype(due) ? due : array->dtype();
    const DLTensor& output = call.output(name, to_dlpack(dtype), array->shape().to_vector());
    const Dims strides(plugin::strides_of(output));
    std::int64_t position = 0;
    for (const Dims& index : Indices(array->shape())) {
      const double value = array->value(position++);
      const double held = round_to(dtype, value);
      if (held != value && !(std::isnan(held) && std::isnan(value))) {
        throw std::runtime_error(fmt::format("{} holds {} at {}, which is no {} value: save what the kernel stored",
                                             path, value, to_string(index), name_of(dtype)));
      }
      store_element(output.data, dtype, dot(index, strides), encode(dtype, value));
    }
  }
};

}  // namespace

const opdiff_backend* recorded_backend() { return plugin::table_for<Recorded>(kDLCPU); }

}  // namespace opdiff
