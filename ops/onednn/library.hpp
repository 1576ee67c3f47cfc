// oneDNN's CPU engine, and everything that differs between its versions 2 and 3.
#pragma once

#include <oneapi/dnnl/dnnl.hpp>

#include "ops/common/backend.hpp"

namespace opdiff::onednn {

using Desc = dnnl::memory::desc;

class Library {
 public:
  explicit Library(opdiff_session& session);
  void enter(const common::Call&) const {}

  const dnnl::engine& engine() const { return engine_; }
  const dnnl::stream& stream() const { return stream_; }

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

  /// For a primitive whose result has its source's layout, which version 3 takes twice.
  template <class Primitive, class... Arguments>
  auto forward_alike(dnnl::prop_kind kind, dnnl::algorithm algorithm, const Desc& data,
                     const Arguments&... arguments) const {
#if DNNL_VERSION_MAJOR >= 3
    return forward<Primitive>(kind, algorithm, data, data, arguments...);
#else
    return forward<Primitive>(kind, algorithm, data, arguments...);
#endif
  }

  template <class Primitive, class Hint, class... Arguments>
  auto backward_alike(const Hint& hint, dnnl::algorithm algorithm, const Desc& data,
                      const Arguments&... arguments) const {
#if DNNL_VERSION_MAJOR >= 3
    return backward<Primitive>(hint, algorithm, data, data, data, arguments...);
#else
    return backward<Primitive>(hint, algorithm, data, data, arguments...);
#endif
  }

  dnnl::reorder::primitive_desc reorder(const Desc& from, const Desc& to) const {
    return implemented([&] { return dnnl::reorder::primitive_desc(engine_, from, engine_, to, attributes_); });
  }

 private:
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
  dnnl::primitive_attr attributes_;
};

using Offer = common::Offer<Library>;

}  // namespace opdiff::onednn
