// The values of a fitted curve at new points.
#pragma once

#include <span>

#include "leastwise/options.hpp"
#include "leastwise/view.hpp"
#include "solution.hpp"

namespace leastwise::detail {

// A missing x gives NaN.
void evaluate(const Solution& solution, const Inputs& x, std::span<double> out,
              const Execution& execution);

}  // namespace leastwise::detail
