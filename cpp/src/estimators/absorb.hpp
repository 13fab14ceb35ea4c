// Fixed effects, taken out of the Gram matrix exactly (Frisch and Waugh, 1933; Lovell, 1963). The
// input with the most levels goes level by level, and the others by elimination of their
// indicators.
#pragma once

#include <cstddef>
#include <vector>

#include "data/clusters.hpp"
#include "fit/fit_state.hpp"

namespace leastwise::detail {

// What the effects of one input explain.
struct LevelEffects {
  std::size_t input;
  std::size_t occupied;  // levels that some row has
  // For each level: its share of each term and then of the residual, in the solution's units.
  std::vector<DoubleDouble> shares;
  std::vector<std::int32_t> levels;  // of each row, or −1 if it is left out
};

// Throws if absorbed effects do not go with these.
void check_absorbed(const Adjustments& adjustments, const Options& options);

// Sets the state's solution and effects. The input with the most levels comes first in the result.
std::vector<LevelEffects> fit_absorbed(FitState& state, Rows rows, ParallelFor& runner);

// How many parameters are left when the effects that lie within clusters are not counted.
std::size_t unnested_effects(std::span<const LevelEffects> effects, std::size_t rank,
                             const Clusters& clusters);

}  // namespace leastwise::detail
