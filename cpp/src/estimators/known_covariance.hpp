// The known covariance V of y, which takes the place of weights.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "leastwise/view.hpp"
#include "summaries/gram.hpp"
#include "support/parallel_for.hpp"

namespace leastwise::detail {

// The root of each variance. Throws unless the matrix is square for so many rows, and within the
// limit.
std::vector<double> deviations_from(std::span<const View> covariance, std::size_t rows);

// Zᵀ·V⁻¹·Z in units of 2^w_exponent. Z has a value for each of the `kept` rows in each of its
// columns. Throws unless that part of V is symmetric and positive definite.
Gram correlated_gram(std::span<const View> covariance, std::span<const std::size_t> kept,
                     std::vector<std::vector<DoubleDouble>> z, int w_exponent, ParallelFor& runner);

}  // namespace leastwise::detail
