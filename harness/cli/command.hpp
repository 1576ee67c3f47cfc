// A subcommand of opdiff. Each enters itself from its own file.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace opdiff {

/// The part of CLI11 that commands use. Only main.cpp includes the library, which takes long to compile.
/// A name without dashes is positional. `placeholder` stands for the value in --help.
class Flags {
 public:
  explicit Flags(CLI::App& app) : app_(app) {}

  struct About {
    std::string name;
    std::string placeholder;
    std::string help;
    bool required = false;
  };

  void add(const About& about, std::string& value);
  /// A flag that may be repeated, or any number of positional words.
  void add(const About& about, std::vector<std::string>& values);
  /// At least 1.
  void add(const About& about, std::int64_t& count);
  void add(const About& about, std::optional<std::uint64_t>& number);
  /// Above 0.
  void add(const About& about, std::optional<double>& amount);
  void add_switch(const std::string& name, const std::string& help, bool& value);
  /// The action reads all the words itself, --help included.
  void leave_to_action();

 private:
  CLI::App& app_;
};

/// Gets the whole command line, and returns the exit status. It throws Invalid for bad input.
using Action = std::function<int(const std::vector<std::string>& command_line)>;

struct Command {
  /// `declare` binds the flags to variables that the action which it returns keeps alive.
  Command(std::string name, std::string summary, std::function<Action(Flags&)> declare);
};

}  // namespace opdiff
