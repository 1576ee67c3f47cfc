// Which cases a shard takes, and the hashes that tie shards and resumed runs to one piece of work.
#pragma once

#include "harness/runner/roster.hpp"
#include "reports/comparison.hpp"

namespace opdiff {

/// Reads "I/N". Throws Invalid.
Shard read_shard(const std::string& text);

/// Splits by the cases' names and costs alone, so every machine splits alike, in whatever order it lists the files.
Suite cases_of_shard(Suite suite, Shard shard, std::set<std::string>& others);

std::string selection_text(const Selection& selection);

/// Of the whole suite's cases, the backends' names, and the options that change a verdict.
std::string suite_hash(const Suite& suite, const Roster& roster, const RunOptions& options);

/// Of the report's suite, shard and environment. A journal serves only where these agree, and the files that it loaded.
std::string run_identity(const Report& report, const Roster& roster);

}  // namespace opdiff
