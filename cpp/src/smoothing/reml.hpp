// Strengths by restricted maximum likelihood, checked by generalised cross-validation. Both need
// only the summary.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "smoothing/penalized_system.hpp"

namespace leastwise::detail {

// Chooses those that are not given. `rows` does not count any that absorbed effects have used up.
std::vector<double> strengths_by_reml(PenalizedSystem& system,
                                      std::span<const std::optional<double>> given, double rows,
                                      ParallelFor& runner);

}  // namespace leastwise::detail
