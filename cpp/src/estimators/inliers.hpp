// The rows that are not gross outliers, and their least-squares fit, from which a robust fit
// starts.
#pragma once

#include <cstddef>

#include "estimators/reweighted_rows.hpp"

namespace leastwise::detail {

// Deviations are of a row of unit weight, in the user's units.
struct Inliers {
  Solution solution;
  double deviation = 0;   // of their residuals
  double noise = 0;       // the same, unless they fit exactly and readings may have been rounded
  bool are_tied = false;  // over half fit exactly, and the others are a step of the readings away
};

// `plain` is the fit of all the rows, and `data` holds its misfits. Those below `rounding` count as
// none.
Inliers find_inliers(ReweightedRows& data, const SolveRows& solve, const Solution& plain,
                     double rounding);

}  // namespace leastwise::detail
