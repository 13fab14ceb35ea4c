// The scores of an exact smoothing spline, which its filter gives without a refit.
#pragma once

#include <cstddef>

#include "selection/candidate_scorer.hpp"

namespace leastwise::detail {

// Each row is predicted from all the others, also those of the same x.
ErrorSums held_out_of_spline(const Rows& rows, const Solution& solution, ParallelFor& runner);

// Each row from `first` on is predicted from those before it. They must be in order of x.
ErrorSums forecasts_of_spline(const Rows& rows, const Solution& solution, std::size_t first);

}  // namespace leastwise::detail
