// Really leaving one row out, for the few rows where the formulas for that cancel.
#pragma once

#include <cstddef>
#include <optional>

#include "leastwise/model.hpp"
#include "solve/solution.hpp"
#include "support/parallel_for.hpp"

namespace leastwise::detail {

struct Refit {
  double error;        // in predicting the row from the others
  double one_minus_h;  // one minus the row's leverage
  double rss;          // of the others
};

// In the units of `whole`. Nothing if the other rows do not determine the model.
std::optional<Refit> refit_without(const Rows& rows, std::size_t row, const Model& model,
                                   const ColumnStats& whole, ParallelFor& runner);

// The rows that some term singles out. Their leverage is exactly one, so they need no refit.
std::vector<std::size_t> rows_with_own_indicator(const Rows& rows, const Solution& solution,
                                                 ParallelFor& runner);

}  // namespace leastwise::detail
