// Known points and fixed coefficients, as equations for the internal coefficients.
#pragma once

#include "adjusted/equations.hpp"
#include "leastwise/adjustments.hpp"
#include "problem.hpp"
#include "solution.hpp"
#include "tasks.hpp"

namespace leastwise::detail {

// Sets the solution's pins. The fixed coefficients come first among those and among the equations,
// in the same order. Throws if no curve meets all the constraints.
Equations constrain(Solution& solution, const Problem& problem, const Adjustments& adjustments,
                    TaskRunner& runner);

}  // namespace leastwise::detail
