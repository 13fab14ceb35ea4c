// Derivatives and integrals in the user's x, which are curves of the same kinds.
#pragma once

#include "curves/curve_state.hpp"

namespace leastwise::detail {

CurveState derivative(const CurveState& curve);

CurveState integral(const CurveState& curve, double start);

// The derivative at each x, in the user's units. That of the caller's functions comes from
// differences, and has about ten digits.
std::vector<double> slopes(const CurveState& curve, std::span<const double> x, ParallelFor& runner);

}  // namespace leastwise::detail
