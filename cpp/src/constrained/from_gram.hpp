// A fit under constraints, from its sums alone.
#pragma once

#include <optional>

#include "constrained/constraints.hpp"
#include "solve/solve.hpp"

namespace leastwise::detail {

// Nothing if the sums cannot hold the problem, or if the constraints seem impossible.
std::optional<Solved> solve_by_substitution(Source& source, const GramSystem& system,
                                            const Constraints& constraints);

}  // namespace leastwise::detail
