// All that a Fit holds.
#pragma once

#include <functional>
#include <optional>

#include "data/fit_spec.hpp"
#include "leastwise/fit.hpp"
#include "solve/solve.hpp"

namespace leastwise::detail {

// Of a row of unit weight, in the user's units.
struct RobustNoise {
  // As it does when most rows fit exactly.
  [[nodiscard]] bool has_collapsed() const { return !(scale >= 0.11 * noise); }

  double scale = 0;      // against which residuals are weighed
  double noise = 0;      // of the rows that are not outliers
  double deviation = 0;  // for standard errors
};

// A covariance that is no multiple of the classical one.
struct Sandwich {
  Solution solution;  // with a triangular factor of it in place of R⁻¹
  double scale = 0;   // of that factor, in the solution's units of y
};

struct FitState : FitSpec, Solved {
  FitState(FitSpec&& spec, Solved&& solved) : FitSpec(std::move(spec)), Solved(std::move(solved)) {}

  [[nodiscard]] Deviation residual_deviation() const;

  // What standard errors are scaled by: the residuals' deviation, unless sigma was given.
  [[nodiscard]] Deviation deviation() const;

  // The solution whose R⁻¹, times that, is a factor of the covariance.
  [[nodiscard]] const Solution& for_errors() const {
    return sandwich ? sandwich->solution : solution;
  }

  // One value for each term that was fitted, with NaN for those that were not.
  [[nodiscard]] std::vector<double> listed(std::vector<double> values) const;

  // Sets `listed_coef`, where it differs from the coefficients that were solved for.
  void list_coefficients();

  // Throws if the model has absorbed effects, saying that `what` cannot be given.
  void require_listed_terms(const char* what) const;

  // Adds `sign` times the absorbed effects, if there are any.
  void add_effects(const Rows& rows, double sign, std::span<double> out) const;

  // Of the curve.
  void standard_errors(const Rows& points, std::span<double> out, ParallelFor& runner) const;

  Adjusted adjusted;
  RobustNoise robust_noise;
  std::optional<Sandwich> sandwich;
  std::vector<std::vector<double>>
      effects;                      // of each absorbed input's levels, beside the internal terms
  std::vector<double> listed_coef;  // empty unless it differs from those solved for
};

// The covariance of so many points, from the values there of each independent error.
std::vector<double> sum_of_outer_products(
    std::size_t points, std::size_t terms,
    const std::function<std::vector<double>(std::size_t term)>& values_of);

}  // namespace leastwise::detail
