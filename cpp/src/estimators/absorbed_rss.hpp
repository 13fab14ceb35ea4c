// The residual sum of squares of a fit with absorbed effects, from the residuals themselves.
#pragma once

#include <span>

#include "estimators/absorb.hpp"

namespace leastwise::detail {

// For when the effects are so much larger than the noise that the Gram matrix has lost it.
void sum_residuals_again(Solution& solution, Rows rows, std::span<const LevelEffects> effects,
                         ParallelFor& runner);

}  // namespace leastwise::detail
