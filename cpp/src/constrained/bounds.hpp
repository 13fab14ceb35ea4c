// The best fit within bounds on its coefficients.
#pragma once

#include <span>

#include "constrained/constrained_solver.hpp"

namespace leastwise::detail {

// Throws if the limits are impossible, or are not one pair for each term.
void check_bounds(std::span<const Limits> bounds, std::size_t terms);

// Counts the fixed coefficients and the active bounds in `adjusted`. There may be no bounds.
Solved solve_within(std::span<const Limits> bounds, ConstrainedSolver& solver, Adjusted& adjusted,
                    ParallelFor& runner);

}  // namespace leastwise::detail
