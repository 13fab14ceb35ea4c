#pragma once

#include <span>

#include "leastwise/options.hpp"
#include "leastwise/view.hpp"

namespace leastwise {

// The polynomial with these coefficients, lowest power first, evaluated in double-double. As in
// NumPy, an infinite x gives NaN.
void polyval(std::span<const double> coef, const View& x, std::span<double> out,
             const Execution& execution = {});

}  // namespace leastwise
