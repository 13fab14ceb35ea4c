// The one rule for when a result is accurate enough. Single fits, right-hand sides, series and
// windows all apply it, to one number or to a vector with a fit in each lane. A result that fails
// is refined, or goes to a more careful route. docs/numerics.md derives the bounds.
#pragma once

#include <cstddef>

#include "arith/double_double.hpp"
#include "arith/scaling.hpp"

namespace leastwise::detail {

// Refinement mends the coefficients but not the covariance, which is as good as this.
inline constexpr double kMaxOrthogonalityLoss = 1e-14;
// Residuals this far below y cannot come from rounded data.
inline constexpr double kExactMisfit = 0x1p-70;

inline namespace LEASTWISE_ISA {

// To about fourteen digits.
template <class T>
LEASTWISE_INLINE auto sum_is_accurate(T value, T error) {
  return error <= 0x1p-47 * value;
}

// `size` is the value at which the coefficient's term would be as large as y.
template <class T>
LEASTWISE_INLINE auto is_negligible(T error, T size) {
  return error <= 0x1p-64 * size;
}

// The rounding in residuals that are computed in double-double from terms of this total size.
template <class T>
LEASTWISE_INLINE T residual_rounding(std::size_t terms, T sizes) {
  return kDdRoundoff * static_cast<double>(12 + 4 * terms) * sizes;
}

template <class T>
struct Acceptance {
  // Whether further passes over the rows could do no better.
  [[nodiscard]] LEASTWISE_INLINE auto is_at_floor() const { return curve_error <= 2 * floor; }

  // Whether the residuals cannot be told from zero.
  [[nodiscard]] LEASTWISE_INLINE auto is_exact() const { return is_at_floor() && rss <= rss_error; }

  [[nodiscard]] LEASTWISE_INLINE auto accepts_curve() const {
    return curve_error <= 0x1p-55 * signal && (sum_is_accurate(rss, rss_error) || is_at_floor());
  }

  // An exact fit may have terms to spare, and refinement gains by dropping those even at the floor.
  [[nodiscard]] LEASTWISE_INLINE auto accepts_coefficient(T value, T error, T size) const {
    return error < kInfinity &&
           (error <= 0x1p-50 * abs(value) ||
            (is_at_floor() && (rss > rss_error || is_negligible(error, size))));
  }

  T signal;  // ‖y − ȳ‖
  T curve_error;
  T floor;  // the rounding in the residuals, or zero if none were computed
  T rss;    // this and its error are zero where there are no degrees of freedom
  T rss_error;
};

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
