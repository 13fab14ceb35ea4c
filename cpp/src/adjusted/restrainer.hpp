// Fits of the same rows with different coefficients fixed. The rows are summed once, and factored
// once if the sums do not suffice.
#pragma once

#include <optional>
#include <span>

#include "adjusted/constraints.hpp"
#include "engine.hpp"
#include "functions.hpp"
#include "qr_solver.hpp"

namespace leastwise::detail {

class Restrainer {
 public:
  Restrainer(Rows& rows, const Problem& problem, const Adjustments& adjustments, Method method,
             TaskRunner& runner);

  Solved solve(std::span<const FixedCoefficient> fixed);

  // As given, or as the last `solve` chose it.
  [[nodiscard]] double ridge() const { return ridge_; }

 private:
  void factor();

  Rows& rows_;
  const Problem& problem_;
  const Adjustments& adjustments_;
  Method method_;
  TaskRunner& runner_;
  double ridge_;
  std::optional<PowerSums> sums_;
  std::optional<TabulatedRows> tabulated_;
  std::optional<Factored> factored_;
};

}  // namespace leastwise::detail
