// All that a Fit holds.
#pragma once

#include "data/fit_spec.hpp"
#include "leastwise/fit.hpp"
#include "solve/solve.hpp"

namespace leastwise::detail {

// Of a row of unit weight, in the user's units.
struct RobustNoise {
  double scale = 0;      // from the median residual
  double deviation = 0;  // for standard errors
};

struct FitState : FitSpec, Solved {
  FitState(FitSpec&& spec, Solved&& solved) : FitSpec(std::move(spec)), Solved(std::move(solved)) {}

  [[nodiscard]] Deviation residual_deviation() const;

  // What standard errors are scaled by: the residuals' deviation, unless sigma was given.
  [[nodiscard]] Deviation deviation() const;

  Adjusted adjusted;
  RobustNoise robust_noise;
};

}  // namespace leastwise::detail
