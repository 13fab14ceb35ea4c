// A fit under constraints, from its sums alone.
#pragma once

#include <optional>

#include "constrained/constraints.hpp"
#include "solve/solve.hpp"
#include "summaries/gram.hpp"

namespace leastwise::detail {

// Nothing if the sums cannot hold the problem, or if the constraints seem impossible.
std::optional<Solved> solve_by_substitution(const Rows& rows, const GramSystem& summed,
                                            const Constraints& constraints, ParallelFor& runner);

}  // namespace leastwise::detail
