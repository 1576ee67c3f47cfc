#include "harness/cases/expression.hpp"

#include <cctype>
#include <charconv>

#include "harness/definition/problem.hpp"
#include "harness/system/text.hpp"

namespace opdiff {
namespace {

// It also bounds the depth of the recursion.
constexpr std::size_t kLongestExpression = 256;

struct Parser {
  std::string_view whole;
  const std::function<std::int64_t(const std::string&)>& look_up;
  std::string_view rest = whole;

  void expect(bool holds) const {
    if (holds) return;
    throw Invalid(in_quotes(whole) + " is not an integer, or arithmetic on integers and names, such as \"2^31+K\"");
  }

  bool take(char symbol) {
    while (rest.starts_with(' ')) rest.remove_prefix(1);
    if (!rest.starts_with(symbol)) return false;
    rest.remove_prefix(1);
    return true;
  }

  std::int64_t sum() {
    for (std::int64_t value = product();;) {
      if (take('+')) {
        value = checked_sum(value, product());
      } else if (take('-')) {
        value = checked_sum(value, checked_product(-1, product()));
      } else {
        return value;
      }
    }
  }

  std::int64_t product() {
    for (std::int64_t value = power();;) {
      if (take('*')) {
        value = checked_product(value, power());
      } else if (take('/')) {
        const std::int64_t divisor = power();
        require(divisor > 0, "{} divides by {}", in_quotes(whole), divisor);
        value /= divisor;
      } else {
        return value;
      }
    }
  }

  std::int64_t power() {
    if (take('-')) return checked_product(-1, power());
    const std::int64_t base = atom();
    if (!take('^')) return base;
    const std::int64_t exponent = power();
    require(0 <= exponent && exponent < 64, "the exponent in {} is not from 0 to the limit of 63", in_quotes(whole));
    std::int64_t value = 1;
    for (std::int64_t i = 0; i < exponent; ++i) value = checked_product(value, base);
    return value;
  }

  std::int64_t atom() {
    if (take('(')) {
      const std::int64_t value = sum();
      expect(take(')'));
      return value;
    }
    const auto in_word = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
    const std::string word(rest.begin(), std::ranges::find_if_not(rest, in_word));
    expect(!word.empty());
    rest.remove_prefix(word.size());
    if (std::isdigit(static_cast<unsigned char>(word[0])) == 0) return look_up(word);
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    require(error != std::errc::result_out_of_range, "{} overflows the limit of 63 bits", in_quotes(whole));
    expect(end == word.data() + word.size());
    return value;
  }
};

}  // namespace

std::int64_t evaluate_size(std::string_view text, const std::function<std::int64_t(const std::string&)>& look_up) {
  require(text.size() <= kLongestExpression, "{} is past the limit of {} characters", in_quotes(text),
          kLongestExpression);
  Parser parser{text, look_up};
  const std::int64_t value = parser.sum();
  parser.expect(parser.rest.empty());
  return value;
}

}  // namespace opdiff
