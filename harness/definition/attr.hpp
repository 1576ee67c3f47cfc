// An op's arguments: their values in a case, and how an op declares them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/numerics/dims.hpp"

namespace opdiff {

struct Attr {
  /// In the order of opdiff_attr_kind.
  enum class Kind { integer, real, flag, text };

  Kind kind = Kind::integer;
  bool is_list = false;
  std::vector<std::int64_t> integers;  ///< For `integer` and `flag`.
  std::vector<double> reals;           ///< For `real`.
  std::string text;

  Attr() = default;
  Attr(int value) : integers{value} {}
  Attr(std::int64_t value) : integers{value} {}
  Attr(bool value) : kind(Kind::flag), integers{value ? 1 : 0} {}
  Attr(double value) : kind(Kind::real), reals{value} {}
  Attr(const char* value) : kind(Kind::text), text(value) {}
  Attr(std::string value) : kind(Kind::text), text(std::move(value)) {}
  Attr(const Dims& values) : is_list(true), integers(values.to_vector()) {}
  Attr(std::vector<std::int64_t> values) : is_list(true), integers(std::move(values)) {}
  Attr(std::vector<double> values) : kind(Kind::real), is_list(true), reals(std::move(values)) {}

  /// A list of texts, from one that has a line for each.
  static Attr of_lines(std::string lines) {
    Attr attr(std::move(lines));
    attr.is_list = true;
    return attr;
  }
};

using Attrs = std::map<std::string, Attr, std::less<>>;

/// Written as `attr::integers("stride").or_else(1)`. An argument is required unless it says otherwise.
struct AttrSpec {
  std::string name;
  Attr::Kind kind = Attr::Kind::integer;
  bool takes_list = false;
  std::vector<std::string> choices;  ///< For text. With none, any text will do.
  bool required = true;
  std::optional<Attr> fallback;
  bool is_feature = false;

  /// May be left out, and has no default, like PyTorch's None.
  AttrSpec optional() const;
  AttrSpec or_else(Attr value) const;
  /// For an argument that an existing op gains. It is optional, and only backends that opt in get a case that has it.
  AttrSpec as_feature() const;
};

namespace attr {

AttrSpec integer(std::string name);
/// One integer, or a list of them.
AttrSpec integers(std::string name);
AttrSpec real(std::string name);
AttrSpec reals(std::string name);
AttrSpec flag(std::string name);
AttrSpec text(std::string name, std::vector<std::string> choices = {});

}  // namespace attr
}  // namespace opdiff
