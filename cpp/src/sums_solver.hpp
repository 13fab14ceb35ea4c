// From power sums to a solution, without the rows.
#pragma once

#include <functional>

#include "leastwise/model.hpp"
#include "power_sums.hpp"
#include "solution.hpp"

namespace leastwise::detail {

// Sets the root mean square of each term.
void size_terms(const NormalSystem& system, Solution& solution);

// Completes a solution that has its basis and its sample.
void solve_normal(NormalSystem system, Solution& solution);

// Always returns: where the sums cannot hold the model, the solution's error bounds say so.
Solution solve_sums(const PowerSums& sums, const Polynomial& model, const Axis& axis = {});

// The same with another last step than `solve_normal`.
using NormalSolver = std::function<void(const NormalSystem&, Solution&)>;
Solution solve_sums(const PowerSums& sums, const Polynomial& model, const Axis& axis,
                    const NormalSolver& solve);

}  // namespace leastwise::detail
