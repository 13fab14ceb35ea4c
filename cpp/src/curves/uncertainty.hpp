// The uncertainty of a fit's derivatives and integrals.
#pragma once

#include <span>
#include <vector>

#include "curves/curve_state.hpp"

namespace leastwise::detail {

std::vector<double> standard_errors_at(const CurveState& curve, std::span<const double> x,
                                       ParallelFor& runner);

}  // namespace leastwise::detail
