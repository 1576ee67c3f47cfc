#include "reports/spill.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <mutex>

#include "reports/json.hpp"
#include "reports/staged_file.hpp"

namespace opdiff {
namespace {

constexpr std::size_t kBytesInMemory = 16 << 20;

struct Spill {
  std::mutex mutex;
  std::size_t kept = 0;
  std::string path;
  std::fstream file;
};

Spill& the_spill() {
  static Spill spill;
  return spill;
}

/// The file loses its name at once, so that it goes with the process however that ends.
void open_nameless(Spill& spill) {
  spill.path = std::filesystem::temp_directory_path() / "opdiff-plots-XXXXXX";
  const int descriptor = mkstemp(spill.path.data());
  check_write(descriptor >= 0, spill.path);
  spill.file.open(spill.path);
  close(descriptor);
  unlink(spill.path.c_str());
}

std::size_t plot_bytes(const Result& result) {
  std::size_t bytes = 0;
  for (const OutputResult& output : result.outputs) {
    bytes += 2 * output.heat_map.checked.size() * sizeof(std::int64_t) + output.worst.size() * sizeof(WrongElement);
  }
  return bytes;
}

}  // namespace

void spill_plots(Result& result) {
  const std::size_t bytes = plot_bytes(result);
  if (bytes == 0) return;
  Spill& spill = the_spill();
  const std::scoped_lock lock(spill.mutex);
  spill.kept += bytes;
  if (spill.kept <= kBytesInMemory) return;

  if (!spill.file.is_open()) open_nameless(spill);
  const std::int64_t at = spill.file.seekp(0, std::ios::end).tellp();
  check_write(!(spill.file << result_json(result) << '\n' << std::flush).fail(), spill.path);
  result.spilled_at = at;
  for (OutputResult& output : result.outputs) {
    output.heat_map = HeatMap();
    output.worst = std::vector<WrongElement>();
  }
}

std::string spilled_json(const Result& result) {
  Spill& spill = the_spill();
  const std::scoped_lock lock(spill.mutex);
  spill.file.clear();
  std::string json;
  if (!std::getline(spill.file.seekg(result.spilled_at), json)) {
    throw std::system_error(errno, std::generic_category(), "cannot read " + spill.path);
  }
  return json;
}

}  // namespace opdiff
