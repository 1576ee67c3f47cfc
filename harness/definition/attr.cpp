#include "harness/definition/attr.hpp"

namespace opdiff {

AttrSpec AttrSpec::optional() const {
  AttrSpec spec = *this;
  spec.required = false;
  return spec;
}

AttrSpec AttrSpec::or_else(Attr value) const {
  if (kind == Attr::Kind::real && value.kind == Attr::Kind::integer) value = static_cast<double>(value.integers.at(0));
  AttrSpec spec = optional();
  spec.fallback = std::move(value);
  return spec;
}

AttrSpec AttrSpec::as_feature() const {
  AttrSpec spec = optional();
  spec.is_feature = true;
  return spec;
}

namespace attr {

AttrSpec integer(std::string name) { return {std::move(name), Attr::Kind::integer}; }
AttrSpec integers(std::string name) { return {std::move(name), Attr::Kind::integer, true}; }
AttrSpec real(std::string name) { return {std::move(name), Attr::Kind::real}; }
AttrSpec reals(std::string name) { return {std::move(name), Attr::Kind::real, true}; }
AttrSpec flag(std::string name) { return {std::move(name), Attr::Kind::flag}; }
AttrSpec text(std::string name, std::vector<std::string> choices) {
  return {std::move(name), Attr::Kind::text, false, std::move(choices)};
}

}  // namespace attr
}  // namespace opdiff
