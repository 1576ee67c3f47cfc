#include "reports/write.hpp"

#include <list>

#include "reports/formats.hpp"
#include "reports/json.hpp"

namespace opdiff {
namespace {

void write_json(const Report& report, StagedFile& file) {
  file.write(report_json_head(report, true));
  for (const Result& result : report.results) {
    file.write(&result == report.results.data() ? "\n" : ",\n");
    file.write(result_json(result));
  }
  file.write("\n]}\n");
}

struct Format {
  const char* file_name;
  void (*write)(const Report&, StagedFile&);
};

// report.json moves last: whoever finds it new finds the others new too.
constexpr std::array<Format, 4> kFormats{{{"/index.html", write_html},
                                          {"/junit.xml", write_junit},
                                          {"/summary.md", write_markdown},
                                          {"/report.json", write_json}}};

}  // namespace

void prepare_report_folder(const std::string& folder) {
  for (const Format& format : kFormats) {
    const std::string path = folder + format.file_name;
    StagedFile probe(path);
    if (&format != &kFormats.back() || is_stream(path)) continue;
    probe.write("\n");
    probe.finish();
  }
}

void write_reports(const Report& report, const std::string& folder) {
  std::list<StagedFile> files;
  for (const Format& format : kFormats) {
    format.write(report, files.emplace_back(folder + format.file_name, StagedFile::IfTaken::overwrite));
    files.back().finish();
  }
  for (StagedFile& file : files) file.commit();
}

void publish(const Report& report, const std::string& folder, Terminal& terminal) {
  terminal.summary(report);
  if (folder.empty()) return;
  write_reports(report, folder);
  terminal.note("Report: " + folder + "/index.html");
}

}  // namespace opdiff
