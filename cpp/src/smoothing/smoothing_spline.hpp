// The exact smoothing spline, which has a knot at each distinct x.
#pragma once

#include <cstddef>
#include <optional>

#include "solve/coefficients.hpp"
#include "support/parallel_for.hpp"

namespace leastwise::detail {

// Without `lam`, the strength is that with the least error when each knot is left out.
Solved fit_smoothing_spline(const Rows& rows, const ColumnStats& stats, std::size_t input,
                            std::optional<double> lam, ParallelFor& runner);

}  // namespace leastwise::detail
