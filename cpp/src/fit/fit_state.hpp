// All that a Fit holds.
#pragma once

#include <functional>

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

struct FitState : FitSpec, Solved {
  FitState(FitSpec&& spec, Solved&& solved) : FitSpec(std::move(spec)), Solved(std::move(solved)) {}

  [[nodiscard]] Deviation residual_deviation() const;

  // What standard errors are scaled by: the residuals' deviation, unless sigma was given.
  [[nodiscard]] Deviation deviation() const;

  // Of the curve.
  void standard_errors(const Rows& points, std::span<double> out, ParallelFor& runner) const;

  Adjusted adjusted;
  RobustNoise robust_noise;
};

// The covariance of so many points, from the values there of each independent error.
std::vector<double> sum_of_outer_products(
    std::size_t points, std::size_t terms,
    const std::function<std::vector<double>(std::size_t term)>& values_of);

}  // namespace leastwise::detail
