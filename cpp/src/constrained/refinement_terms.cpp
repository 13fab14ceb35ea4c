#include "constrained/refinement_terms.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace leastwise::detail {

void ConstraintsAndPenalty::adjust(std::span<const DoubleDouble> coef,
                                   std::span<DoubleDouble> gradient) {
  const std::vector<DoubleDouble> penalty_gradient =
      penalty_ != nullptr ? penalty_->gradient(coef) : std::vector<DoubleDouble>();
  for (std::size_t j = 0; j < penalty_gradient.size(); ++j)
    gradient[j] = gradient[j] - penalty_gradient[j] * ridge_;
  multipliers_ = equations_.project(gradient);
}

DoubleDouble ConstraintsAndPenalty::penalty(std::span<const DoubleDouble> coef) const {
  if (penalty_ == nullptr) return {};
  const std::vector<DoubleDouble> penalty_gradient = penalty_->gradient(coef);
  DoubleDouble sum{};
  for (std::size_t j = 0; j < penalty_gradient.size(); ++j)
    sum = sum + penalty_gradient[j] * coef[j];
  return sum.hi > 0 ? sum * ridge_ : DoubleDouble{};
}

double ConstraintsAndPenalty::noise(const Solution& solution, double residual_norm) const {
  const double sizes = solution.term_sizes() + std::sqrt(solution.y_squares.hi) +
                       solution.condition * (residual_norm + std::sqrt(penalty(solution.coef).hi));
  return 16 * kDdRoundoff * static_cast<double>(solution.terms()) * equations_.growth() * sizes;
}

Solved ConstraintsAndPenalty::finish(const ResidualSource& source, const Model& model,
                                     Solution solution, std::size_t fixed) {
  UserCoefficients coefficients = refine(source, solution, this);
  for (std::size_t i = 0; i < fixed; ++i) {
    const double multiplier = multipliers_[i].hi;
    solution.pins[i].multiplier_sign = multiplier == 0 ? 0 : std::copysign(1.0, multiplier);
  }
  if (penalty_ != nullptr) {
    // The terms' deviations are known only to float64. A stronger penalty no longer moves the
    // curve.
    const double shrinkage =
        std::min(penalty(solution.coef).hi, solution.term_sizes() * solution.term_sizes());
    solution.curve_error += penalty_->relative_error() * std::sqrt(shrinkage);
    coefficients = user_coefficients(solution);
  }
  return conclude(model, std::move(solution), std::move(coefficients));
}

}  // namespace leastwise::detail
