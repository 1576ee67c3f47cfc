#include "python/native/error_model.hpp"

#include "harness/numerics/bounded.hpp"
#include "harness/numerics/dtype.hpp"
#include "harness/numerics/sum_rule.hpp"

namespace opdiff::python {

// Each is read off the bounded number, at a point where the result is 1 or 0.
Object operation_errors(PyObject* /*module*/, PyObject* arguments) {
  const char* dtype = nullptr;
  unsigned allowed = 0;
  check(PyArg_ParseTuple(arguments, "sI", &dtype, &allowed) != 0);
  const ArithmeticScope scope(Arithmetic::of(dtype_named(dtype).value(), allowed));
  const Num zero = Num::exact(0);
  const Num one = Num::exact(1);
  // ln 2, so that the result lies in its binade as exp(0) does.
  const Num doubling = exp(Num::exact(std::log(2.0) + 1e-9));
  const double slope = std::max(doubling.bound / doubling.value - exp(zero).bound, 0.0) / std::log(2.0);
  return build("(ddddddddddd)", (one * one).bound, (one / Num::exact(-1)).bound, (one + zero).bound, sqrt(one).bound,
               slope, log(one).bound, tanh(Num::exact(20)).bound, tanh(zero).bound, erf(zero).bound,
               current_arithmetic.u, current_arithmetic.tiny);
}

Object sum_errors(PyObject* /*module*/, PyObject* arguments) {
  const char* dtype = nullptr;
  unsigned allowed = 0;
  int worst_case = 0;
  double n = 0;
  int products = 0;
  int convolution = 0;
  check(PyArg_ParseTuple(arguments, "sIpdpp", &dtype, &allowed, &worst_case, &n, &products, &convolution) != 0);
  const Arithmetic arithmetic = Arithmetic::of(dtype_named(dtype).value(), allowed, worst_case != 0);
  const SumRule<double> rule{arithmetic, n, products != 0, convolution != 0};
  const double u = format_of(arithmetic.accumulator()).roundoff;
  return build("(ddddd)", rule.error(1, 0, 0), rule.error(0, 1, 0), rule.error(0, 0, 1),
               sum_error::of_truncation(u, n, 1.0), u);
}

}  // namespace opdiff::python
