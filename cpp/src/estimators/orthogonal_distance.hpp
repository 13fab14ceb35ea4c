// The fit with errors in both variables, which minimises Σ (y − f(ξ))²/σ² + (x − ξ)²/σₓ² over the
// curve f and the true positions ξ (ISO/TS 28037; Boggs, Byrd and Schnabel, 1987).
#pragma once

#include <cstddef>

#include "estimators/reweighted_rows.hpp"
#include "fit/fit_state.hpp"

namespace leastwise::detail {

// Far from zero, the last place of x would be too coarse for the positions ξ. This moves its origin
// to the data, if that is exact.
void centre_positions(const View& x, Units& units);

// The rows have one input, and are weighted by sigma.
Solved fit_orthogonal_distance(const FitSpec& spec, const Rows& rows, const View& sigma_x,
                               std::size_t max_iterations, const SolveRows& solve,
                               ParallelFor& runner);

}  // namespace leastwise::detail
