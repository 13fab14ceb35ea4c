// scale·(y − fitted value) for each row, rounded once. A row that is left out gets NaN.
#pragma once

#include <optional>
#include <span>

#include "solve/solution.hpp"
#include "support/parallel_for.hpp"

namespace leastwise::detail {

struct ResidualJob {
  const Solution& solution;
  std::span<const DoubleDouble> coef;  // in place of the solution's
  std::optional<ScaledColumn> y;       // how y is scaled; without this it counts as zero
  double scale;
  std::span<double> out;
  std::size_t first_row;  // the number that `out` starts at
};

struct RowsSeen {
  bool outside = false;  // the range of the data that were fitted; only looked for without y
  double largest_y = 0;
};

RowsSeen write_residuals(const ResidualJob& job, const Rows& rows, ParallelFor& runner);

}  // namespace leastwise::detail
