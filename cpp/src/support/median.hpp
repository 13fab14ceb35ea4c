#pragma once

#include <span>

#include "support/parallel_for.hpp"

namespace leastwise::detail {

// Of the values' magnitudes, leaving out NaN. `count` says how many that leaves.
double median_magnitude(std::span<const double> values, std::size_t count, ParallelFor& runner);

}  // namespace leastwise::detail
