// All that a Fit holds.
#pragma once

#include "engine.hpp"
#include "leastwise/fit.hpp"
#include "problem.hpp"

namespace leastwise::detail {

struct FitState : Problem, Solved {
  FitState(Problem&& problem, Solved&& solved)
      : Problem(std::move(problem)), Solved(std::move(solved)) {}

  [[nodiscard]] Deviation residual_deviation() const;

  // What standard errors are scaled by: the residuals' deviation, unless sigma was given.
  [[nodiscard]] Deviation deviation() const;
};

}  // namespace leastwise::detail
