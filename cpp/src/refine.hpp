// Further passes over the rows, for whatever a solution's bounds leave in doubt.
#pragma once

#include "coefficients.hpp"
#include "rows.hpp"
#include "solution.hpp"
#include "tasks.hpp"

namespace leastwise::detail {

bool needs_no_pass(const Rows& rows, const Solution& solution,
                   const UserCoefficients& coefficients);

// Refines the solution until every figure is right to float64, or no pass can improve it.
UserCoefficients refine(const Rows& rows, Solution& solution, TaskRunner& runner);

}  // namespace leastwise::detail
