// A function of bounded numbers, compiled for the reference and, if it is generic, for a screen too.
#pragma once

#include "harness/screen/tiling.hpp"

namespace opdiff {

template <int Arity, class Number, class... Operands>
struct FunctionOf : FunctionOf<Arity - 1, Number, const Number&, Operands...> {};
template <class Number, class... Operands>
struct FunctionOf<0, Number, Operands...> {
  using Type = std::function<Number(Operands...)>;
};

/// Made from a lambda of `Arity` numbers. One that takes them as `const auto&` has a vector form.
template <int Arity>
class Formula {
 public:
  template <class Lambda>
  Formula(Lambda lambda) : scalar_(lambda) {
    if constexpr (std::is_convertible_v<Lambda, decltype(vector_)>) vector_ = lambda;
  }

  bool is_vectorized() const { return vector_ != nullptr; }

  template <class... Numbers>
  Num operator()(const Num& first, const Numbers&... others) const {
    return scalar_(first, others...);
  }
  template <class... Numbers>
  NumVector operator()(const NumVector& first, const Numbers&... others) const {
    return vector_(first, others...);
  }

 private:
  typename FunctionOf<Arity, Num>::Type scalar_;
  typename FunctionOf<Arity, NumVector>::Type vector_;
};

}  // namespace opdiff
