// A polynomial under constraints, from its power sums alone.
#pragma once

#include <optional>

#include "adjusted/constraints.hpp"
#include "engine.hpp"

namespace leastwise::detail {

// Nothing if the sums cannot hold the problem, or if the constraints seem impossible.
std::optional<Solved> solve_by_substitution(const Rows& rows, const PowerSums& sums,
                                            const Polynomial& model, const Constraints& constraints,
                                            TaskRunner& runner);

}  // namespace leastwise::detail
