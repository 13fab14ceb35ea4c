// The ridge penalty at a strength of one: Σ(deviation·coefficient)² over the terms, with the mean
// weight as a factor. Adding a constant to the curve costs nothing.
#pragma once

#include <span>
#include <vector>

#include "solve/solution.hpp"
#include "support/matrix.hpp"

namespace leastwise::detail {

class Penalty {
 public:
  // The basis must be the user's terms, up to scale and constants. `r` is their triangle.
  Penalty(const Solution& solution, const Matrix& r);

  // P, such that the penalty is ‖P·coef‖².
  [[nodiscard]] Matrix root() const;

  // Pᵀ·P·coef.
  [[nodiscard]] std::vector<DoubleDouble> gradient(std::span<const DoubleDouble> coef) const;

  [[nodiscard]] double relative_error() const { return relative_error_; }

 private:
  [[nodiscard]] bool is_intercept(std::size_t term) const {
    return term - intercept_terms_.first < intercept_terms_.count;
  }

  Constant intercept_terms_;  // the terms that make up a constant, if any do
  std::vector<double> variances_;
  DoubleDouble intercept_variance_{};
  double relative_error_ = 0;
};

}  // namespace leastwise::detail
