#include "ops/onednn/library.hpp"

#include <omp.h>
#include <oneapi/dnnl/dnnl_debug.h>

namespace opdiff::onednn {

Library::Library(opdiff_session& session) {
  plugin::require(*session.option == '\0', "onednn takes no option");
  session.features = "i8 u8";
  const dnnl::version_t& loaded = *dnnl::version();
  const std::string version =
      std::to_string(loaded.major) + "." + std::to_string(loaded.minor) + "." + std::to_string(loaded.patch);
  session.describe(&session, "onednn", version.c_str());
  // Both choose the code under test.
  session.describe(&session, "onednn_isa", dnnl_cpu_isa2str(dnnl_get_effective_cpu_isa()));
  session.describe(&session, "onednn_threads", std::to_string(omp_get_max_threads()).c_str());
}

dnnl::primitive_attr Library::plain_attributes() {
  dnnl::primitive_attr attributes;
  // The scratchpad then comes from the host, between guards.
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  attributes.set_fpmath_mode(dnnl::fpmath_mode::strict);
  return attributes;
}

Library Library::with_zero_points(const std::vector<int>& roles) const {
  Library library = *this;
  library.attributes_ = plain_attributes();
  for (const int role : roles) {
#if DNNL_VERSION_MAJOR >= 3
    library.attributes_.set_zero_points_mask(role, 0);
#else
    library.attributes_.set_zero_points(role, 0, {DNNL_RUNTIME_S32_VAL});
#endif
  }
  return library;
}

}  // namespace opdiff::onednn

const opdiff_backend* opdiff_entry() { return opdiff::common::Backend<opdiff::onednn::Library>::table(kDLCPU); }
