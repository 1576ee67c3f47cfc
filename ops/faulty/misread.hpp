// A call as defective glue code reads it: the right kernels then run on what it got wrong.
#pragma once

#include <deque>

#include "ops/faulty/bug.hpp"

namespace opdiff::faulty {

class Misread {
 public:
  explicit Misread(const Context& context);
  Misread(const Misread&) = delete;
  Misread& operator=(const Misread&) = delete;

  void set_input(const std::string& name, const Tensor& tensor);
  void drop_input(const std::string& name);
  void set_integers(const char* name, const Sizes& values);
  void set_real(const char* name, double value);
  void set_text(const char* name, const char* text);

  /// Runs `right_forward` or `right_backward`.
  void run(kernels::Driver driver);

 private:
  opdiff_attr& attr(const char* name);

  const Context& context_;
  std::vector<opdiff_input> inputs_;
  std::vector<opdiff_attr> attrs_;
  std::deque<Sizes> integers_;
  std::deque<double> reals_;
};

}  // namespace opdiff::faulty
