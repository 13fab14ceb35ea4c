// Fits of the same rows with different coefficients fixed. The rows are summed once, and factored
// once if the sums do not suffice.
#pragma once

#include <optional>
#include <span>

#include "constrained/constraints.hpp"
#include "data/user_functions.hpp"
#include "solve/from_qr.hpp"
#include "solve/solve.hpp"
#include "summaries/gram.hpp"

namespace leastwise::detail {

class ConstrainedSolver {
 public:
  ConstrainedSolver(Rows& rows, const FitSpec& spec, const Adjustments& adjustments, Method method,
                    ParallelFor& runner);

  Solved solve(std::span<const FixedCoefficient> fixed);

  // As given, or as the last `solve` chose it.
  [[nodiscard]] double ridge() const { return ridge_; }

 private:
  void sum();
  void factor();
  const Solution& mean();
  // The rows, with the values of the basis' functions if those can be kept.
  const Rows& rows_for(const Basis& basis);

  Rows& rows_;
  const FitSpec& spec_;
  const Adjustments& adjustments_;
  Method method_;
  ParallelFor& runner_;
  const Polynomial* curve_;  // the model, if it is a polynomial in one variable
  double ridge_;
  std::optional<PowerSums> sums_;
  std::optional<Solution> mean_;
  bool tried_sums_ = false;
  std::optional<GramSystem> summed_;
  std::optional<TabulatedRows> tabulated_;
  std::optional<Factored> factored_;
};

}  // namespace leastwise::detail
