// The shortest solution where columns plainly depend on one another, as dummy variables do.
#pragma once

#include <cstddef>
#include <optional>

#include "lstsq/factorization.hpp"

namespace leastwise::detail {

// From the products alone. Nothing if they leave the rank or any digit in doubt.
std::optional<LstsqResult> solve_plainly_dependent(const System& system, std::size_t sides);

}  // namespace leastwise::detail
