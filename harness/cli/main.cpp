#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cfenv>
#include <charconv>
#include <csignal>
#include <cstdlib>
#include <iostream>

#include "harness/cli/command.hpp"
#include "harness/runner/environment.hpp"
#include "harness/runner/run.hpp"
#include "harness/system/interrupt.hpp"
#include "harness/system/text.hpp"
#include "reports/printable.hpp"

namespace opdiff {
namespace {

struct Declared {
  std::string summary;
  std::function<Action(Flags&)> declare;
};

std::map<std::string, Declared>& commands() {
  static std::map<std::string, Declared> all;
  return all;
}

CLI::Option* described(CLI::Option* option, const Flags::About& about) {
  return option->type_name(about.placeholder)->required(about.required);
}

// CLI11's own conversion reads 010 as octal, and lets an overflow through.
template <class Number, class Target>
void add_number(CLI::App& app, const Flags::About& about, Target& target, bool zero_allowed) {
  const auto read = [&target, zero_allowed, name = about.name](const std::string& text) {
    Number number{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    require(error == std::errc() && end == text.data() + text.size() && (number > 0 || (zero_allowed && number == 0)),
            "{}: expected a {}number {}, but found {}", name, std::is_integral_v<Number> ? "whole " : "",
            zero_allowed ? "from 0 up" : "above 0", in_quotes(text));
    target = number;
  };
  described(app.add_option_function<std::string>(about.name, read, about.help), about);
}

// Whatever started this program may have left it in a state that would change its work.
void shed_inheritance() {
  // A closed standard descriptor would go to the next socket. One that is read-only fails each write, as it should.
  for (int number = 0; number <= STDERR_FILENO; ++number) {
    if (fcntl(number, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
  std::signal(SIGCHLD, SIG_DFL);  // While it is ignored, a worker leaves no exit status.
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  std::fesetenv(FE_DFL_ENV);  // A preloaded library may flush subnormals.
}

int run_command(const std::vector<std::string>& words) {
  CLI::App app("Checks implementations of deep-learning ops against a scalar reference.", "opdiff");
  app.set_version_flag("--version", "opdiff " + std::string(opdiff_version()));
  app.require_subcommand(1);
  std::map<std::string, Action> actions;
  std::vector<std::string> names;
  for (const auto& [name, command] : commands()) {
    Flags flags(*app.add_subcommand(name, command.summary));
    actions[name] = command.declare(flags);
    names.push_back(name);
  }
  if (words.size() == 1) {
    std::cerr << app.help();
    return kBadInput;
  }
  if (!words[1].starts_with('-') && !actions.contains(words[1]))
    throw Invalid(unknown_name("command", words[1], names));
  try {
    std::vector<std::string> reversed(words.rbegin(), words.rend() - 1);
    app.parse(reversed);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kSuccess : kBadInput;
  }
  return actions.at(app.get_subcommands().at(0)->get_name())(words);
}

}  // namespace

Command::Command(std::string name, std::string summary, std::function<Action(Flags&)> declare) {
  commands()[std::move(name)] = {std::move(summary), std::move(declare)};
}

void Flags::add(const About& about, std::string& value) {
  // An unset variable in a script must not pass for a flag that was left out, and so drop a baseline or a report.
  const auto keep = [&value, name = about.name](const std::string& text) {
    require(!text.empty(), "{}: the value is empty", name);
    value = text;
  };
  described(app_.add_option_function<std::string>(about.name, keep, about.help), about);
}

void Flags::add(const About& about, std::vector<std::string>& values) {
  // Each word as it is: CLI11 would split one in brackets, as a swept case's name may be.
  const auto keep = [&values](const CLI::results_t& words) {
    values = words;
    return true;
  };
  described(app_.add_option(about.name, keep, about.help), about)
      ->expected(1, about.name.starts_with('-') ? 1 : CLI::detail::expected_max_vector_size)
      ->allow_extra_args(!about.name.starts_with('-'))
      ->take_all();
}

void Flags::add(const About& about, std::int64_t& count) { add_number<std::int64_t>(app_, about, count, false); }

void Flags::add(const About& about, std::optional<std::uint64_t>& number) {
  add_number<std::uint64_t>(app_, about, number, true);
}

void Flags::add(const About& about, std::optional<double>& amount) { add_number<double>(app_, about, amount, false); }

void Flags::leave_to_action() { app_.allow_extras()->set_help_flag(); }

void Flags::add_switch(const std::string& name, const std::string& help, bool& value) {
  app_.add_flag(name, value, help);
}

}  // namespace opdiff

int main(int argc, char** argv) {
  opdiff::shed_inheritance();
  std::signal(SIGPIPE, SIG_IGN);  // A reader that stops early, such as `head`, must not cost the report.
  // Idle threads that spin, a worker's or the screen's, would take the cores from the reference.
  setenv("OMP_WAIT_POLICY", "passive", 0);
  setenv("OPENBLAS_THREAD_TIMEOUT", "4", 0);
  // A screen's tiles take a few MiB each, and should not go back to the system between one and the next.
  mallopt(M_MMAP_THRESHOLD, 8 << 20);
  mallopt(M_TRIM_THRESHOLD, 16 << 20);
  try {
    return opdiff::run_command({argv, argv + argc});
  } catch (const opdiff::Interrupted&) {
    return 128 + opdiff::interrupting_signal();
  } catch (const std::exception& error) {
    std::cerr << "opdiff: " << opdiff::printable(error.what()) << '\n';
    return opdiff::kBadInput;
  }
}
