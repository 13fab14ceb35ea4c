// Beyond plain least squares: constraints, a ridge penalty, robust weights and correlated errors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "leastwise/view.hpp"

namespace leastwise {

// Constraints and ridge work on a dense summary, at a cost of terms³.
inline constexpr std::size_t kMaxRestrainedTerms = 1000;

// A covariance of this many rows takes 800 MB.
inline constexpr std::size_t kMaxCovarianceRows = 10000;

enum class Robust : std::uint8_t { kNo, kBisquare, kHuber };

// How the covariance is estimated. Options::clusters stands for the last.
enum class CovType : std::uint8_t { kClassical, kHc0, kHc1, kHc2, kHc3, kHac, kCluster };

// A sandwich works on a dense matrix, at a cost of terms³.
inline constexpr std::size_t kMaxSandwichTerms = 2000;

struct KnownPoints {
  Inputs x;
  View y;
};

// Equal limits fix a coefficient.
struct Limits {
  double lower = -std::numeric_limits<double>::infinity();
  double upper = std::numeric_limits<double>::infinity();
};

struct Adjustments {
  [[nodiscard]] bool has_ridge() const noexcept { return ridge > 0 || choose_ridge; }
  [[nodiscard]] std::size_t points() const noexcept { return through ? through->y.size() : 0; }

  // The curve passes exactly through these.
  std::optional<KnownPoints> through = {};
  // None, or one for each entry of Fit::coef.
  std::vector<Limits> bounds = {};
  // Adds ridge·Σ(coefficient·its term's standard deviation)² to the sum of squares. Weights count
  // as scaled to a mean of one, and powers as taken about the middle of each input's range.
  double ridge = 0;
  bool choose_ridge = false;  // by leave-one-out
  Robust robust = Robust::kNo;
  std::size_t max_iterations = 1000;  // of a robust fit, or one with Options::sigma_x
  // The known covariance of y, as one view for each of its columns, in place of weights or sigma.
  std::optional<Inputs> cov_y = {};
  CovType cov_type = CovType::kClassical;
  std::size_t lags = 0;  // for CovType::kHac, counted in the rows that are kept
  // Leaves out the terms that earlier ones explain, in place of a RankError. Their coefficients are
  // NaN.
  bool drop_dependent = false;
};

// What was done to a fit.
struct Adjusted {
  [[nodiscard]] bool any() const noexcept {
    return points > 0 || fixed > 0 || ridge > 0 || robust != Robust::kNo || has_cov_y ||
           has_sigma_x;
  }

  std::size_t points = 0;
  std::size_t fixed = 0;
  std::size_t active_bounds = 0;  // those of the fixed that the data pushed to a limit
  double ridge = 0;
  Robust robust = Robust::kNo;
  std::size_t downweighted = 0;     // rows that kept less than half of their weight
  bool has_standard_errors = true;  // they are NaN otherwise
  bool has_cov_y = false;
  bool has_sigma_x = false;
  CovType cov_type = CovType::kClassical;
  std::size_t lags = 0;
  std::size_t clusters = 0;
  std::size_t absorbed = 0;  // independent effects
};

}  // namespace leastwise
