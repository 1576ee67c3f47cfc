#include "harness/user_ops/task.hpp"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "harness/runner/run.hpp"
#include "reports/staged_file.hpp"

namespace opdiff {
namespace {

class TaskFolder {
 public:
  TaskFolder() : path_(std::filesystem::temp_directory_path() / "opdiff-task-XXXXXX") {
    check_write(mkdtemp(path_.data()) != nullptr, path_);
  }
  TaskFolder(const TaskFolder&) = delete;
  TaskFolder& operator=(const TaskFolder&) = delete;
  ~TaskFolder() {
    std::error_code ignored;
    if (!is_kept) std::filesystem::remove_all(path_, ignored);
  }

  std::string path_of(const std::string& name) const { return path_ + "/" + name; }
  std::string write(const std::string& name, std::string_view text) const {
    StagedFile file(path_of(name));
    file.write(text);
    file.finish();
    file.commit();
    return path_of(name);
  }

  bool is_kept = false;

 private:
  std::string path_;
};

}  // namespace

int with_task(Selection& selection, const std::function<int()>& run) {
  const auto is_task = [](const std::string& path) {
    return (path.ends_with(".py") || path.ends_with(".jsonl")) && !std::filesystem::is_directory(path);
  };
  if (std::ranges::none_of(selection.paths, is_task)) return run();
  Json paths = Json::array();
  for (const std::string& path : selection.paths) {
    require(std::filesystem::exists(path), "{}: there is no such file", path);
    paths.push_back(std::filesystem::absolute(path).string());
  }
  TaskFolder folder;
  folder.write("task.json", paths.dump());
  selection.op_files.push_back(folder.write("opdiff_task.py", "from opdiff.tasks import define\n\ndefine(__file__)\n"));
  selection.paths = {folder.path_of("cases.json")};
  const int status = run();
  folder.is_kept = status == kFindings;
  return status;
}

}  // namespace opdiff
