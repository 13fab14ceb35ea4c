// Further passes over the rows, for whatever a solution's bounds leave in doubt.
#pragma once

#include "data/rows.hpp"
#include "solve/coefficients.hpp"
#include "solve/solution.hpp"
#include "support/parallel_for.hpp"

namespace leastwise::detail {

// What makes a problem more than the sum of squares over the rows. The solution's orthonormal terms
// must then be those of the restrained problem.
class RefinementTerm {
 public:
  // Turns Aᵀ·W·r into the like for the whole problem, which vanishes at its solution.
  virtual void adjust(std::span<const DoubleDouble> coef, std::span<DoubleDouble> gradient) = 0;
  virtual void enforce(std::span<DoubleDouble> /*coef*/) const {}
  [[nodiscard]] virtual DoubleDouble penalty(std::span<const DoubleDouble> /*coef*/) const {
    return {};
  }
  // How far rounding in the restraint itself can move the curve.
  [[nodiscard]] virtual double noise(const Solution& /*solution*/, double /*residual_norm*/) const {
    return 0;
  }

 protected:
  ~RefinementTerm() = default;
};

// The rounding in one pass's residuals, as a norm.
double residual_noise(const Solution& solution, double residual_norm);

// Whether the curve and the residual sum of squares are right to float64.
bool is_accurate(const Solution& solution);

bool needs_no_pass(const Rows& rows, const Solution& solution,
                   const UserCoefficients& coefficients);

// Refines the solution until every figure is right to float64, or no pass can improve it.
UserCoefficients refine(const Rows& rows, Solution& solution, ParallelFor& runner,
                        RefinementTerm* extra = nullptr);

}  // namespace leastwise::detail
