// The rows in the order of one input, with those of equal x merged.
#pragma once

#include <cstddef>
#include <memory>

#include "bases/piecewise_basis.hpp"
#include "solve/solution.hpp"
#include "support/parallel_for.hpp"

namespace leastwise::detail {

struct SortedKnots {
  // y is scaled and centred as the statistics say. Throws for fewer than `least` distinct x.
  SortedKnots(const Rows& rows, std::size_t input, const ColumnStats& stats, std::size_t least,
              ParallelFor& runner);

  std::shared_ptr<const Knots> knots;
  DoubleDouble squares_within{};  // of the rows about the means of their knots
};

}  // namespace leastwise::detail
