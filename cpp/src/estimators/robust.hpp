// M-estimation by iteratively reweighted least squares (Huber, 1981; Holland and Welsch, 1977).
#pragma once

#include "estimators/reweighted_rows.hpp"
#include "fit/fit_state.hpp"

namespace leastwise::detail {

// Sets the state's solution and what it records of a robust fit.
// `solve` chooses the strengths of any smooths until this sets `held_lam`.
void fit_robustly(FitState& state, const Rows& rows, const Adjustments& adjustments,
                  const SolveRows& solve, std::vector<double>& held_lam, ParallelFor& runner);

}  // namespace leastwise::detail
