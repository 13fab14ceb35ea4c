// The best fit within bounds on its coefficients.
#pragma once

#include <span>

#include "constrained/constrained_solver.hpp"

namespace leastwise::detail {

// Applies every adjustment but robust weights, and records them in `adjusted`.
Solved solve_adjusted(Source& source, const FitSpec& spec, const Adjustments& adjustments,
                      Method method, Adjusted& adjusted);

}  // namespace leastwise::detail
