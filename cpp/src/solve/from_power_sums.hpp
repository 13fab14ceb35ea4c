// From power sums to a solution, without the rows.
#pragma once

#include "leastwise/model.hpp"
#include "solve/solution.hpp"
#include "summaries/gram.hpp"
#include "summaries/power_sums.hpp"

namespace leastwise::detail {

// Completes a solution that has its basis and its sample.
void solve_normal(NormalSystem system, Solution& solution);

// Always returns: where the sums cannot hold the model, the solution's error bounds say so.
Solution solve_sums(const PowerSums& sums, const Polynomial& model, const Axis& axis = {});

GramSystem as_gram(const PowerSums& sums, const Polynomial& model, const Axis& axis);

}  // namespace leastwise::detail
