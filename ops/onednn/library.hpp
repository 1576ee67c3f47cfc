// oneDNN's CPU engine, and everything that differs between its versions 2 and 3.
#pragma once

#include <oneapi/dnnl/dnnl.hpp>
#include <tuple>

#include "ops/common/backend.hpp"

namespace opdiff::onednn {

using Desc = dnnl::memory::desc;

#if DNNL_VERSION_MAJOR >= 3
using PoolingForward = dnnl::pooling_forward;
using PoolingBackward = dnnl::pooling_backward;
using SoftmaxForward = dnnl::softmax_forward;
using SoftmaxBackward = dnnl::softmax_backward;
#else
using PoolingForward = dnnl::pooling_v2_forward;
using PoolingBackward = dnnl::pooling_v2_backward;
using SoftmaxForward = dnnl::softmax_v2_forward;
using SoftmaxBackward = dnnl::softmax_v2_backward;
#endif

class Library {
 public:
  explicit Library(opdiff_session& session);
  void enter(const common::Call&) const {}

  const dnnl::engine& engine() const { return engine_; }
  const dnnl::stream& stream() const { return stream_; }

  /// The same, for a primitive whose arguments in these roles each have one zero point, given when it runs.
  Library with_zero_points(const std::vector<int>& roles) const;

  /// `arguments` are those of the operation alone: no engine, hint or attributes.
  template <class Primitive, class... Arguments>
  typename Primitive::primitive_desc forward(const Arguments&... arguments) const {
#if DNNL_VERSION_MAJOR >= 3
    return implemented([&] { return typename Primitive::primitive_desc(engine_, arguments..., attributes_); });
#else
    return implemented([&] {
      return typename Primitive::primitive_desc(typename Primitive::desc(arguments...), attributes_, engine_);
    });
#endif
  }

  template <class Primitive, class Hint, class... Arguments>
  typename Primitive::primitive_desc backward(const Hint& hint, const Arguments&... arguments) const {
#if DNNL_VERSION_MAJOR >= 3
    return forward<Primitive>(arguments..., hint);
#else
    return implemented([&] {
      return typename Primitive::primitive_desc(typename Primitive::desc(arguments...), attributes_, engine_, hint);
    });
#endif
  }

  /// For a primitive whose result has its source's layout, which version 3 takes twice. `leading` are the arguments
  /// before that layout.
  template <class Primitive, class Leading, class... Arguments>
  auto forward_alike(const Leading& leading, const Desc& data, const Arguments&... arguments) const {
    const auto describe = [&](auto... first) { return forward<Primitive>(first..., arguments...); };
#if DNNL_VERSION_MAJOR >= 3
    return std::apply(describe, std::tuple_cat(leading, std::tuple(data, data)));
#else
    return std::apply(describe, std::tuple_cat(leading, std::tuple(data)));
#endif
  }

  template <class Primitive, class Hint, class Kind, class... Arguments>
  auto backward_alike(const Hint& hint, Kind kind, const Desc& data, const Arguments&... arguments) const {
#if DNNL_VERSION_MAJOR >= 3
    return backward<Primitive>(hint, kind, data, data, data, arguments...);
#else
    return backward<Primitive>(hint, kind, data, data, arguments...);
#endif
  }

  dnnl::concat::primitive_desc concat(const Desc& whole, int axis, const std::vector<Desc>& parts) const {
#if DNNL_VERSION_MAJOR >= 3
    return implemented([&] { return dnnl::concat::primitive_desc(engine_, whole, axis, parts, attributes_); });
#else
    return implemented([&] { return dnnl::concat::primitive_desc(whole, axis, parts, engine_, attributes_); });
#endif
  }

  dnnl::reorder::primitive_desc reorder(const Desc& from, const Desc& to) const {
    return implemented([&] { return dnnl::reorder::primitive_desc(engine_, from, engine_, to, attributes_); });
  }

 private:
  static dnnl::primitive_attr plain_attributes();

  template <class Describe>
  static std::invoke_result_t<Describe> implemented(Describe describe) {
    try {
      return describe();
    } catch (const dnnl::error& error) {
      plugin::supported_if(error.status != dnnl_unimplemented,
                           "oneDNN has no implementation for this dtype, layout and shape on this CPU");
      throw;
    }
  }

  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
  dnnl::primitive_attr attributes_ = plain_attributes();
};

using Offer = common::Offer<Library>;

}  // namespace opdiff::onednn
