// The slope of a curve that is known only by its values.
#pragma once

#include <span>
#include <vector>

#include "curves/curve_state.hpp"

namespace leastwise::detail {

// The differences are one-sided, towards the farther end of the data, where the curve is defined.
std::vector<double> slopes_by_differences(const CurveState& curve, std::span<const double> x,
                                          ParallelFor& runner);

}  // namespace leastwise::detail
