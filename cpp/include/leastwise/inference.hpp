// Tests and likelihoods of fits. They follow a fit's own covariance and degrees of freedom.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "leastwise/fit.hpp"

namespace leastwise {

struct FTest {
  double f;
  double p;
  std::size_t constraints;
  double dof;
};

struct WaldTest : FTest {
  std::vector<double> estimates;  // of each combination
  std::vector<double> standard_errors;
};

// Of Student's t: the residual degrees of freedom, or one less than the clusters. Infinite if the
// standard errors come from known uncertainties.
[[nodiscard]] double noise_dof(const Fit& fit) noexcept;

// Whether combinations of the coefficients all have these values. `weights` has a row for each.
[[nodiscard]] WaldTest wald_test(const Fit& fit, std::span<const double> weights,
                                 std::span<const double> values);

// Of two plain fits to the same rows, the first of which has some of the second's terms.
[[nodiscard]] FTest compare(const Fit& small, const Fit& big);

// For each set of terms, by how much `rss` would rise without them. Sets that start alike share
// work.
[[nodiscard]] std::vector<double> extra_squares(const Fit& fit,
                                                const std::vector<std::vector<std::size_t>>& sets);

// Gaussian, with the noise estimated unless it is known. NaN for robust fits, those with cov_y or
// sigma_x, and weighted ones that did not keep enough.
[[nodiscard]] double log_likelihood(const Fit& fit) noexcept;

// Its terms and absorbed effects, less what constraints and a ridge give back.
[[nodiscard]] double parameters(const Fit& fit) noexcept;

[[nodiscard]] double aic(const Fit& fit) noexcept;
[[nodiscard]] double bic(const Fit& fit) noexcept;
[[nodiscard]] double adjusted_r2(const Fit& fit) noexcept;

}  // namespace leastwise
