// Which bounds are active, as far as float64 can tell.
#pragma once

#include <span>
#include <vector>

#include "leastwise/adjustments.hpp"
#include "solve/solve.hpp"

namespace leastwise::detail {

// For each coefficient: -1 at its lower limit, 1 at its upper, and otherwise 0.
using ActiveSet = std::vector<int>;

// From the fit without bounds.
ActiveSet initial_active_set(const Solved& unbounded, std::span<const Limits> bounds,
                             ParallelFor& runner);

}  // namespace leastwise::detail
