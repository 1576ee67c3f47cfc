#include "ops/cpu/backend.hpp"

namespace {

/// `cpu:small-tiles` cuts even small cases into many tiles, which tests the code that otherwise only large ones reach.
struct Plugin : opdiff::cpu::Backend {
  explicit Plugin(opdiff_session& session) : Backend(session, staging_for(session.option)) {}

  static opdiff::kernels::Index staging_for(std::string_view option) {
    opdiff::plugin::supported_if(option.empty() || option == "small-tiles", "the only option of cpu is small-tiles");
    return option.empty() ? kStaging : 61;
  }
};

}  // namespace

const opdiff_backend* opdiff_entry() { return opdiff::plugin::table_for<Plugin>(kDLCPU); }
