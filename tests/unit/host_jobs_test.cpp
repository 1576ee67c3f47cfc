#include "harness/device/host_jobs.hpp"

#include <vector>

#include "tests/support/catch.hpp"

namespace opdiff {
namespace {

TEST_CASE("the host's vector passes give what the portable ones give") {
  constexpr std::int64_t kRows = 3;
  constexpr std::int64_t kColumns = 9001;
  for (const DType dtype : {DType::f64, DType::f32, DType::bf16, DType::boolean}) {
    std::vector<std::uint64_t> quick(kRows * kColumns);
    std::vector<std::uint64_t> portable(quick.size());
    // Transposed, so that positions do not follow offsets.
    Job job{Job::Kind::write_values, dtype, nullptr, {2, {kRows, kColumns}, {kColumns, 1}, {1, kRows}}};
    job.count = kRows * kColumns;
    job.fill = is_float(dtype) ? Fill::normal(0, 1) : Fill::integers(0, 1);
    using enum Job::Kind;
    // The largest words come last, since they take the checksum's lanes nearest to overflow.
    for (const Job::Kind kind : {write_values, checksum, find_pattern, paint, checksum}) {
      job.kind = kind;
      job.pattern = kind == paint ? ~std::uint64_t{0} : load_bits(portable.data(), byte_width(dtype), 77);
      Findings ours;
      Findings theirs;
      job.data = quick.data();
      run_part_on_host(job, 5, job.count, ours);
      job.data = portable.data();
      run_part(job, 5, job.count, theirs);
      CHECK((quick == portable));
      CHECK((kind == paint || ours.checksum != 0 || ours.count != 0));
      CHECK(ours.checksum == theirs.checksum);
      CHECK(ours.count == theirs.count);
      CHECK(ours.lowest == theirs.lowest);
    }
  }
}

}  // namespace
}  // namespace opdiff
