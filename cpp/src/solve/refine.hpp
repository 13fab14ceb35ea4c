// Iterative refinement, for whatever a solution's bounds leave in doubt.
#pragma once

#include <span>
#include <vector>

#include "solve/coefficients.hpp"
#include "solve/solution.hpp"

namespace leastwise::detail {

// What refinement needs to know of r = y − A·coef.
struct Residuals {
  std::vector<DoubleDouble> gradient;  // Aᵀ·W·r
  DoubleDouble squares{};              // Σw·r²
  double squares_error = 0;
  double floor = 0;     // how far errors in the gradient can move the curve
  double rounding = 0;  // at least Σw·min(|r|, half a last place of y)²
  double misfit = 0;    // at least max |r / y|
};

// The rows, or a summary that stands in for them.
class ResidualSource {
 public:
  [[nodiscard]] virtual Residuals at(const Solution& solution) const = 0;
  // Whether it knows more than the sums that a solution may have come from.
  [[nodiscard]] virtual bool improves_on_sums() const { return true; }
  [[nodiscard]] virtual bool is_weighted() const { return false; }

 protected:
  ~ResidualSource() = default;
};

// What makes a problem more than the sum of squares over the rows: constraints, a penalty or a
// linear term. The solution's R⁻¹ must then be that of the whole problem.
class RefinementTerm {
 public:
  // Turns Aᵀ·W·r into the gradient of the whole problem, which vanishes at its solution.
  virtual void adjust(std::span<const DoubleDouble> coef, std::span<DoubleDouble> gradient) = 0;
  virtual void enforce(std::span<DoubleDouble> /*coef*/) const {}
  [[nodiscard]] virtual DoubleDouble penalty(std::span<const DoubleDouble> /*coef*/) const {
    return {};
  }
  // How far rounding in this term itself can move the curve.
  [[nodiscard]] virtual double noise(const Solution& /*solution*/, double /*residual_norm*/) const {
    return 0;
  }

 protected:
  ~RefinementTerm() = default;
};

// Refines the solution until every figure is accepted, or no pass can improve it.
UserCoefficients refine(const ResidualSource& source, Solution& solution,
                        RefinementTerm* extra = nullptr);

}  // namespace leastwise::detail
