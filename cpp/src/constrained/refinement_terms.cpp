#include "constrained/refinement_terms.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace leastwise::detail {

void Restraints::adjust(std::span<const Pair> coef, std::span<Pair> gradient) {
  const std::vector<Pair> force = penalty_ != nullptr ? penalty_->force(coef) : std::vector<Pair>();
  for (std::size_t j = 0; j < force.size(); ++j) gradient[j] = gradient[j] - force[j] * ridge_;
  multipliers_ = equations_.absorb(gradient);
}

Pair Restraints::penalty(std::span<const Pair> coef) const {
  if (penalty_ == nullptr) return {};
  const std::vector<Pair> force = penalty_->force(coef);
  Pair sum{};
  for (std::size_t j = 0; j < force.size(); ++j) sum = sum + force[j] * coef[j];
  return sum.hi > 0 ? sum * ridge_ : Pair{};
}

double Restraints::noise(const Solution& solution, double residual_norm) const {
  const double sizes = solution.term_sizes() + std::sqrt(solution.y_squares.hi) +
                       solution.condition * (residual_norm + std::sqrt(penalty(solution.coef).hi));
  return 16 * kPairRoundoff * static_cast<double>(solution.terms()) * equations_.growth() * sizes;
}

Solved Restraints::finish(const Rows& rows, Solution solution, std::size_t fixed,
                          TaskRunner& runner) {
  UserCoefficients coefficients = refine(rows, solution, runner, this);
  for (std::size_t i = 0; i < fixed; ++i) {
    const double multiplier = multipliers_[i].hi;
    solution.pins[i].pull = multiplier == 0 ? 0 : std::copysign(1.0, multiplier);
  }
  if (penalty_ != nullptr) {
    // The terms' deviations are known only to float64. A stronger penalty no longer moves the
    // curve.
    const double shrinkage =
        std::min(penalty(solution.coef).hi, solution.term_sizes() * solution.term_sizes());
    solution.curve_error += penalty_->relative_error() * std::sqrt(shrinkage);
    coefficients = user_coefficients(solution);
  }
  solution.restore_offset();
  return {std::move(solution), std::move(coefficients)};
}

}  // namespace leastwise::detail
