// The reducer for any basis without a band that is well conditioned: the weighted products of all
// pairs of its terms and y, in double-double. One pass does what QR and its refinement do in two.
#pragma once

#include <cstddef>
#include <vector>

#include "summaries/gram.hpp"
#include "support/parallel_for.hpp"

namespace leastwise::detail {

struct GramSummary {
  // The columns are the terms, then any ones, then y as the solution fits it.
  static GramSummary of(const Rows& rows, const Solution& unsolved, bool with_ones,
                        ParallelFor& runner);

  // Whether they are likely to be quicker than QR.
  static bool is_preferred(std::size_t rows, std::size_t terms);

  // Whether a column is clear of overflow and underflow, or is zero.
  [[nodiscard]] bool holds(std::size_t column) const;

  Gram gram;
  std::vector<Range> ranges;
};

}  // namespace leastwise::detail
