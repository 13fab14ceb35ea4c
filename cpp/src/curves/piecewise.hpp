// A curve as one polynomial for each interval between its knots.
#pragma once

#include "curves/curve_state.hpp"
#include "leastwise/curve.hpp"

namespace leastwise::detail {

// The breaks count as the fit read x, and the powers in the user's units.
PiecewisePolynomial piecewise_form(const CurveState& curve);

}  // namespace leastwise::detail
