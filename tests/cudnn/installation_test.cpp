#include "ops/cudnn/installation.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "tests/cudnn/expect.hpp"

namespace opdiff::cudnn::test {
namespace {

namespace fs = std::filesystem;

std::string failure_of(const std::function<void()>& step) try {
  step();
  return "";
} catch (const std::runtime_error& error) {
  return error.what();
}

/// What a hidden test prints in a new process, which finds an empty file under each name of this library.
std::string printed_without(const std::string& library, const std::string& version, const std::string& test) {
  const fs::path folder = fs::temp_directory_path() / ("opdiff-broken-cudnn-" + std::to_string(getpid()));
  fs::create_directory(folder);
  const std::string longest = library + ".so." + version;
  for (std::string name = longest; name != library;) {
    std::ofstream(folder / name).flush();
    name.erase(name.rfind('.'));
  }
  const std::string command = "LD_LIBRARY_PATH='" + folder.string() + "':$LD_LIBRARY_PATH /proc/" +
                              std::to_string(getpid()) + "/exe " + test + " 2>&1";
  const std::unique_ptr<FILE, int (*)(FILE*)> child(popen(command.c_str(), "r"), pclose);
  REQUIRE(child);
  std::string printed;
  for (int letter = 0; (letter = std::fgetc(child.get())) != EOF;) printed += static_cast<char>(letter);
  fs::remove_all(folder);
  return printed;
}

}  // namespace

// Hidden: the process that printed_without starts.
TEST_CASE("opening", "[.]") {
  const std::string failure = failure_of([] {
    check_sub_libraries();
    check_engines(described_gpu(90));
  });
  std::puts(failure.empty() ? "it opens" : failure.c_str());
}

TEST_CASE("a cuDNN that lacks a part does not open, and says which") {
  const std::pair<const char*, const char*> outcomes[] = {
      {"libcudnn_graph", "cudnnGraphVersionCheck"},  // cuDNN itself ends the process, and names the call.
      {"libcudnn_ops", "libcudnn_ops does not load"},
      {"libcudnn_cnn", "libcudnn_cnn does not load"},
      {"libcudnn_heuristic", "no engine for a plain 3x3 convolution"},
      {"libcudnn_engines_precompiled", "no engine for a plain 3x3 convolution"},
      {"libcudnn_adv", "it opens"}};  // The backend calls nothing in that one.
  for (const auto& [library, expected] : outcomes) {
    const std::string printed = printed_without(library, version_text(cudnnGetVersion()), "opening");
    INFO("without " << library << ": " << printed);
    CHECK(printed.find(expected) != std::string::npos);
  }
}

TEST_CASE("where cuDNN cannot compile kernels, an op that needs that is an error and no skip") {
  const std::string whole = printed_without("libunused", "1", "compiling");
  const std::string broken = printed_without("libnvrtc", std::to_string(CUDART_VERSION / 1000), "compiling");
  INFO(whole << broken);
  CHECK(whole.find("All tests passed") != std::string::npos);
  CHECK(broken.find("an error: cuDNN cannot compile a kernel") != std::string::npos);
}

TEST_CASE("a whole cuDNN opens on each generation of card") {
  for (const int capability : {75, 80, 86, 89, 90}) {
    INFO(capability);
    CHECK(failure_of([&] { check_engines(described_gpu(capability)); }).empty());
  }
}

TEST_CASE("a card that is too old is named, with what it lacks") {
  CHECK(failure_of([] { check_card("Tesla V100", 70, 91400); }) ==
        "Tesla V100 is too old for cuDNN 9.14.0: it has compute capability 7.0, and needs 7.5");
  CHECK_NOTHROW(check_card("Tesla V100", 70, 91002));
  CHECK_NOTHROW(check_card("Tesla T4", 75, 91400));
  CHECK_THROWS(check_card("Tesla K80", 37, 90100));
}

TEST_CASE("a status that blames the installation is an error, not a decline") {
  CHECK_THROWS_AS(check(CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE, "a call"), BrokenInstallation);
  CHECK_THROWS_AS(check(CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDA_DRIVER, "a call"), BrokenInstallation);
  CHECK_THROWS_AS(check(CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDART, "a call"), BrokenInstallation);
  CHECK_THROWS_AS(check(CUDNN_STATUS_NOT_SUPPORTED_SHAPE, "a call"), plugin::Unsupported);
}

}  // namespace opdiff::cudnn::test
