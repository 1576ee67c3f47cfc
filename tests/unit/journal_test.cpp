#include "reports/journal.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

#include "tests/support/catch.hpp"

namespace opdiff {

// A worker has its runner's descriptors until it calls exec, and the runner may be killed just then.
TEST_CASE("a dead run's child does not hold its report folder") {
  std::string folder = std::filesystem::temp_directory_path() / "opdiff-journal-XXXXXX";
  REQUIRE(mkdtemp(folder.data()) != nullptr);
  int ends[2];
  REQUIRE(pipe(ends) == 0);
  const pid_t runner = fork();
  if (runner == 0) {
    const Journal held(folder);
    close(ends[1]);
    char unused = 0;
    _exit(fork() == 0 ? static_cast<int>(read(ends[0], &unused, 1)) : 0);
  }
  int status = -1;
  waitpid(runner, &status, 0);
  CHECK(status == 0);
  CHECK_NOTHROW(Journal(folder));
  for (const int end : ends) close(end);
  std::filesystem::remove_all(folder);
}

}  // namespace opdiff
