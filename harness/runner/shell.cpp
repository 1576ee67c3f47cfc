#include "harness/runner/shell.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "reports/printable.hpp"

namespace opdiff {
namespace {

std::string shell_word(const std::string& word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view("_-./:,+=@").find(letter) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  if (printable(word) != word && !word.ends_with('\n')) {  // It would be shown with escapes that no shell reads.
    std::string format;
    for (const unsigned char letter : word) {
      format += is_plain(letter) && letter != '-' ? std::string(1, static_cast<char>(letter))
                                                  : fmt::format("\\{:03o}", letter);
    }
    return fmt::format("\"$(printf '{}')\"", format);
  }
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return quoted + "'";
}

}  // namespace

std::string shell_command(const std::vector<std::string>& words) {
  std::string command;
  for (const std::string& word : words) command += (command.empty() ? "" : " ") + shell_word(word);
  return command;
}

}  // namespace opdiff
