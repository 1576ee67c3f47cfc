// Cases that opdiff makes itself, as ordinary case files.
#pragma once

#include "harness/cases/case.hpp"

namespace opdiff {

Json fill_json(const Fill& fill);
Json region_json(const Region& region);
Json attr_json(const Attr& attr);

/// A case a line. The file is replaced only once it is whole. Throws if it passes the size that opdiff reads.
void write_case_file(const std::string& path, std::int64_t count, const std::function<Json(std::int64_t)>& make_case);

}  // namespace opdiff
