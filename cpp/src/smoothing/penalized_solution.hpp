// The solution of a penalised system at its final strengths. Its R⁻¹ is a factor of the Bayesian
// covariance, so bands are Wahba's, and leverages are those of the hat matrix.
#pragma once

#include <span>
#include <string>

#include "smoothing/penalized_system.hpp"

namespace leastwise::detail {

// `gram` is the one that the system was made from.
Solution penalized_solution(PenalizedSystem& system, std::span<const double> strengths,
                            Solution unsolved, const Gram& gram,
                            std::span<const std::string> names);

}  // namespace leastwise::detail
