// Calls the caller's own basis functions, and checks what they return.
#pragma once

#include <span>
#include <vector>

#include "leastwise/model.hpp"
#include "row_reader.hpp"

namespace leastwise::detail {

class FunctionValues {
 public:
  FunctionValues(std::span<const Function> functions, std::size_t inputs, std::size_t capacity);

  // Throws if a value is not finite.
  void compute(const Block& block);

  [[nodiscard]] const double* column(std::size_t function) const {
    return values_.column(function);
  }

 private:
  std::span<const Function> functions_;
  std::vector<const double*> x_;  // in the user's units
  Scratch values_;                // then room for x
};

// A function that mixes rows, such as x − mean(x), would predict wrongly. This tries a few rows
// twice, in different company, and throws if their values change.
void refuse_row_mixing(std::span<const Function> functions, const Rows& rows);

}  // namespace leastwise::detail
