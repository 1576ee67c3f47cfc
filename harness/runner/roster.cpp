#include "harness/runner/roster.hpp"

#include "harness/runner/environment.hpp"

namespace opdiff {

Roster open_backends(const RunOptions& options, const Suite& suite) {
  Roster roster{.by_default = options.backends.empty()};
  std::vector<std::string> names = roster.by_default ? default_backends() : options.backends;
  if (roster.by_default && std::ranges::any_of(suite, &SuiteEntry::has_recording)) names.emplace_back("recorded");
  for (const std::string& name : names) resolve_backend(name);  // All are checked before the first is started.

  for (const std::string& name : names) {
    if (roster.info.contains(name)) continue;
    BackendSpec spec = resolve_backend(name);
    spec.strict = options.strict;
    spec.timeout = options.check.timeout;
    auto backend = std::make_unique<Backend>(spec);
    const Hello& hello = backend->open();
    require(!hello.misnamed, "--backend {}: {}", name, hello.unavailable);
    roster.info[name] = describe_backend(hello);
    roster.info[name].named = !roster.by_default;
    if (hello.unavailable.empty()) {
      roster.backends.push_back(std::move(backend));
    } else {
      roster.named_but_unavailable += roster.by_default ? 0 : 1;
    }
  }
  return roster;
}

}  // namespace opdiff
