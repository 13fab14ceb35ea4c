// Further passes over the rows, for whatever a solution's bounds leave in doubt.
#pragma once

#include "rows.hpp"
#include "solution.hpp"
#include "tasks.hpp"

namespace leastwise::detail {

// Refines the solution until every figure is right to float64, or no pass can improve it.
UserCoefficients refine(const Rows& rows, Solution& solution, TaskRunner& runner);

// Whether a sum of squares is known to about fourteen digits.
inline bool is_resolved(const Bounded& squares) {
  return squares.error <= 0x1p-47 * squares.value.hi;
}

}  // namespace leastwise::detail
