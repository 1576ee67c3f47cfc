// Puts a case to the cudnn backend's `query`, as the host would, for an H100 that need not be here.
#pragma once

#include <map>

#include "ops/cudnn/library.hpp"

namespace opdiff::cudnn::test {

struct Input {
  Sizes shape;
  Sizes strides;  ///< Contiguous if empty.
  int alignment = 256;
  std::optional<DLDataType> dtype;  ///< The case's if empty.
  bool wants_grad = true;           ///< If the case has a "grad_output".
  void* data = nullptr;             ///< If "input" has any, all must, and `prepare` follows `query`.
};

struct Case {
  std::string op;
  std::map<std::string, Input> inputs;
  std::map<std::string, std::vector<double>> numbers;
  std::map<std::string, std::string> texts;
  DLDataType dtype = plugin::kF32;
  std::uint32_t allowed = 0;
  bool every_engine = false;
  std::string variant;
  std::string features;
};

struct Answer {
  opdiff_status status = OPDIFF_OK;
  std::string message;
  std::vector<std::string> algorithms;
  std::vector<std::string> variants;
  std::uint32_t declared = 0;
};

/// For an H100, but with this compute capability, as 75 for 7.5. Its "device memory" is the host's.
Library described_gpu(int capability, bool every_engine = false);

Answer query(const Case& asked);

}  // namespace opdiff::cudnn::test
