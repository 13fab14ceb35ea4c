// All that a Fit holds.
#pragma once

#include "engine.hpp"
#include "leastwise/fit.hpp"
#include "problem.hpp"

namespace leastwise::detail {

// Of a row of unit weight, in the user's units.
struct RobustNoise {
  double scale = 0;      // from the median residual
  double deviation = 0;  // for standard errors
};

struct FitState : Problem, Solved {
  FitState(Problem&& problem, Solved&& solved)
      : Problem(std::move(problem)), Solved(std::move(solved)) {}

  [[nodiscard]] Deviation residual_deviation() const;

  // What standard errors are scaled by: the residuals' deviation, unless sigma was given.
  [[nodiscard]] Deviation deviation() const;

  Adjusted adjusted;
  RobustNoise robust_noise;
};

}  // namespace leastwise::detail
