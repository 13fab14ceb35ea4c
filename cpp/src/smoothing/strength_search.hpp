// The strength with the least score, among all that differ in their effect.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "solve/solution.hpp"

namespace leastwise::detail {

// Sets a score for each strength. Their number is a multiple of kStrengthLanes.
using ScoreStrengths = std::function<void(std::span<const double> strengths, std::span<double>)>;

// The scores are weighted sums of squared errors of the y that has these statistics. Of those that
// differ only by its rounding, the stiffest wins. Nothing if none is finite.
std::optional<double> best_strength(Range strengths, const ColumnStats& stats,
                                    const ScoreStrengths& score);

}  // namespace leastwise::detail
