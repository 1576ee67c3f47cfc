#include "harness/inputs/file_kind.hpp"

#include <filesystem>
#include <fstream>

#include "harness/system/invalid.hpp"
#include "harness/system/text.hpp"

namespace opdiff {
namespace {

constexpr std::size_t kTellingBytes = 1 << 16;

FileKind kind_of_text(std::string_view text) {
  const auto has = [&](std::string_view words) { return text.find(words) != std::string_view::npos; };
  if (has(R"("environment")") && has(R"("results")")) return FileKind::report;
  if (has(R"("cases")")) return FileKind::unknown;
  if (has(R"("traceEvents")")) return FileKind::trace;
  if (has("onednn_verbose,") || has("dnnl_verbose,")) return FileKind::onednn_log;
  return has(R"("architectures")") || has(R"("model_type")") ? FileKind::model_config : FileKind::unknown;
}

}  // namespace

FileKind kind_of_file(const std::string& path, std::string_view bytes) {
  const std::string name = lower_case(path);
  const std::string_view head = bytes.substr(0, kTellingBytes);
  if (head.starts_with("\177ELF")) return FileKind::unknown;  // A library may have any text in it.
  if (head.starts_with("\x93NUMPY")) return FileKind::npy;
  // The high half of a header's length, and its brace.
  if (head.size() > 8 && head.substr(4, 5) == std::string_view("\0\0\0\0{", 5)) return FileKind::safetensors;
  if (head.starts_with("PK\3\4") || head.starts_with("PK\5\6")) {
    // torch.save writes a zip archive too, which starts with its pickle.
    return head.substr(0, 512).find("data.pkl") != std::string_view::npos ? FileKind::pickle : FileKind::npz;
  }
  if (head.size() > 1 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5) return FileKind::pickle;
  if (name.ends_with(".onnx") || head.starts_with('\x08')) return FileKind::onnx;
  if (name.ends_with(".json.gz")) return FileKind::trace;
  return name.ends_with(".safetensors") ? FileKind::safetensors : kind_of_text(head);
}

std::string use_of(FileKind kind) {
  const std::string capture = "; make a suite of it with `opdiff capture FILE --out DIR`";
  const std::string in_python = "run the model in Python, inside `with opdiff.capture(DIR):`";
  const std::string tensors = R"(this holds tensors; name it as an input's "file" in a case)";
  switch (kind) {
    case FileKind::npy:
    case FileKind::npz:
      return tensors + ", or give it to `opdiff capture` with --input";
    case FileKind::safetensors:
      return tensors + ". To check the model that they belong to, " + in_python;
    case FileKind::pickle:
      return "this is a pickle, which could run any code, so it is not loaded; save tensors as .safetensors, or " +
             in_python;
    case FileKind::onnx:
      return "this is an ONNX model" + capture;
    case FileKind::trace:
      return "this is a profiler's trace" + capture;
    case FileKind::onednn_log:
      return "this is a log of oneDNN" + capture;
    case FileKind::model_config:
      return "this is a model's configuration; " + in_python;
    case FileKind::report:
      return "this is a report, which is for `opdiff diff`, `merge`, `accept` or --baseline";
    case FileKind::unknown:
      break;
  }
  return "";
}

void refuse_known_kind(const std::string& path) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(path, absent)) return;
  std::string head(kTellingBytes, '\0');
  head.resize(std::ifstream(path, std::ios::binary).read(head.data(), std::ssize(head)).gcount());
  if (const FileKind kind = kind_of_file(path, head); kind != FileKind::unknown) throw Invalid(use_of(kind));
}

}  // namespace opdiff
