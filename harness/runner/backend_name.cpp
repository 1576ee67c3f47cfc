#include "harness/runner/backend_name.hpp"

#include <unistd.h>

#include "harness/inputs/file_kind.hpp"
#include "harness/numerics/dims.hpp"
#include "harness/system/system.hpp"
#include "harness/system/text.hpp"
#include "harness/worker/python.hpp"

namespace opdiff {
namespace {

void refuse_as_backend(const std::string& path) try { refuse_known_kind(path); } catch (const Invalid& error) {
  throw Invalid(fmt::format("--backend {}: {}", path, error.what()));
}

}  // namespace

const std::vector<std::string>& default_backends() {
  static const std::vector<std::string> names{"cuda", "cudnn", "cpu", "onednn"};
  return names;
}

std::vector<std::string> builtin_backends() {
  std::vector<std::string> names = default_backends();
  names.insert(names.end(), {"recorded", "faulty"});
  return names;
}

BackendSpec resolve_backend(const std::string& name) {
  // A colon that is part of a file's name starts no option.
  const std::size_t colon = access(name.c_str(), F_OK) == 0 ? std::string::npos : name.find(':', name.rfind('/') + 1);
  const std::string base = name.substr(0, colon);
  BackendSpec spec{.name = name, .option = colon == std::string::npos ? "" : name.substr(colon + 1)};
  // A folder may well have a log or a model that is named after a backend.
  if (base.find('.') != std::string::npos && !base.ends_with(".so") && !base.ends_with(".py")) refuse_as_backend(base);
  const bool has_folder = base.find('/') != std::string::npos;
  if (has_folder || base.ends_with(".so") || base.ends_with(".py")) {
    spec.library = has_folder ? base : "./" + base;  // Or the loader would search the system's folders.
    if (access(base.c_str(), F_OK) != 0) spec.missing = "there is no such file";
    return spec;
  }
  spec.is_shipped = base != "recorded";
  if (is_framework(base)) {
    spec.library = base;
    return spec;
  }
  std::vector<std::string> known = builtin_backends();
  known.insert(known.end(), kFrameworks.begin(), kFrameworks.end());
  if (std::ranges::find(known, base) == known.end()) throw Invalid(unknown_name("backend", base, known));
  spec.library = base == "recorded" ? base : installation_prefix() + "/lib/opdiff/" + base + ".so";
  if (!spec.is_recorded() && access(spec.library.c_str(), F_OK) != 0) spec.missing = "this opdiff was built without it";
  return spec;
}

}  // namespace opdiff
