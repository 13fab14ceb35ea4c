// Covariances that do not assume equal and independent errors, from one more pass over the rows.
#pragma once

#include <span>

#include "estimators/absorb.hpp"

namespace leastwise::detail {

// Sets the sandwich of a state that has been fitted to these rows.
void add_sandwich(FitState& state, Rows rows, std::span<const LevelEffects> effects,
                  const Options& options, const Adjustments& adjustments, ParallelFor& runner);

}  // namespace leastwise::detail
