#pragma once

#include <cstddef>

namespace leastwise::detail {

// The chance that χ² on so many degrees of freedom exceeds this value. NaN if there are none.
double chi_squared_tail(double value, std::size_t dof);

}  // namespace leastwise::detail
