// Derivatives and integrals in the user's x, which are curves of the same kinds.
#pragma once

#include "curves/curve_state.hpp"

namespace leastwise::detail {

CurveState derivative(const CurveState& curve);

// It is zero at the least x of the data.
CurveState integral(const CurveState& curve);

}  // namespace leastwise::detail
