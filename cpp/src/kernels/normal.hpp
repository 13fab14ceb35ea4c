// Solves normal equations in double-double, by symmetric elimination of [G b; bᵀ Σy²], and bounds
// the errors. T is one number for one fit, or a vector with a fit in each lane.
//
// Each column that the elimination clears is reused to collect L⁻¹, where G = L·D·Lᵀ. Row k ends as
// the coefficients of the k-th orthonormal term, and the last row as minus the solution followed by
// the residual sum of squares.
//
// Errors δG and δb move the curve by ‖R⁻ᵀ(δb − δG·coef)‖. Each sum's error is bounded by a constant
// times the sizes that its two terms can reach, so that norm factors into how large the orthonormal
// terms can be and how large the fitted terms can be.
#pragma once

#include <type_traits>

#include "columns.hpp"

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {

template <class T>
LEASTWISE_INLINE void subtract_multiple(Twofold<T>* from, const Twofold<T>* values,
                                        std::size_t count, Twofold<T> factor) {
  std::size_t j = 0;
  if constexpr (std::is_same_v<T, double>) {
    for (; j + kLanes / 2 < count; j += kLanes)
      add_to_pairs(from + j, count - j, -(load(values + j, count - j, kEachLane) * splat(factor)));
  }
  for (; j < count; ++j) from[j] = from[j] - values[j] * factor;
}

// `matrix` has terms + 1 rows of that length, of which the upper triangle is set. `reach` has one
// entry for each term and one for y.
template <class T>
LEASTWISE_INLINE NormalBounds<T> eliminate(std::size_t terms, Twofold<T>* matrix, const T* reach,
                                           T error) {
  const std::size_t size = terms + 1;
  const T zero{};
  T orthonormal_reach{};  // squared
  T failures{};
  for (std::size_t k = 0; k < terms; ++k) {
    Twofold<T>* const pivot_row = matrix + k * size;
    const Twofold<T> pivot = pivot_row[k];
    const T inverse = 1 / pivot.hi;
    failures = pivot.hi > 0 ? failures : failures + 1;
    for (std::size_t i = k + 1; i < size; ++i) {
      // A division, by way of the one inverse.
      const T quotient = pivot_row[i].hi * inverse;
      const Twofold<T> product = pivot * quotient;
      const Twofold<T> factor{
          quotient, ((pivot_row[i].hi - product.hi) + (pivot_row[i].lo - product.lo)) * inverse};
      Twofold<T>* const row = matrix + i * size;
      subtract_multiple(row + i, pivot_row + i, size - i, factor);
      subtract_multiple(row, pivot_row, k, factor);
      row[k] = -ordered_sum(factor.hi, factor.lo);
    }
    const T unit_norm = sqrt(inverse);
    pivot_row[k] = {unit_norm, zero};
    T row_reach = unit_norm * reach[k];
    for (std::size_t j = 0; j < k; ++j) {
      pivot_row[j] = pivot_row[j] * unit_norm;
      row_reach += abs(pivot_row[j].hi) * reach[j];
    }
    orthonormal_reach += row_reach * row_reach;
  }
  T fitted_reach = reach[terms];
  for (std::size_t j = 0; j < terms; ++j)
    fitted_reach += abs(matrix[terms * size + j].hi) * reach[j];

  // The bounds are of first order, which is safe while the distortion is small.
  const T unbounded = zero + kInfinity;
  const T distortion = failures > 0 ? unbounded : error * orthonormal_reach;
  return {.distortion = distortion,
          .curve_error =
              distortion < 0.25 ? 2 * error * sqrt(orthonormal_reach) * fitted_reach : unbounded,
          .rss_error = distortion < 0.25 ? 2 * error * fitted_reach * fitted_reach : unbounded};
}

template <std::size_t kTerms>
NormalBounds<double> solve_normal(const NormalSystem& system, Pair* solution, Columns orthonormal) {
  const std::size_t terms = kTerms > 0 ? kTerms : system.terms;
  const std::size_t size = terms + 1;
  constexpr std::size_t kMaxSize = kTerms > 0 ? kTerms + 1 : kMaxSumsDegree + 2;
  Pair own[kMaxSize * kMaxSize];
  Pair* const matrix = kTerms == 0 && system.space != nullptr ? system.space : own;
  for (std::size_t i = 0; i < terms; ++i) {
    for (std::size_t j = i; j < terms; ++j)
      matrix[i * size + j] = system.gram[i * system.row_step + j];
    if (system.ridge != nullptr)
      matrix[i * size + i] = matrix[i * size + i] + pair(system.ridge[i]);
    matrix[i * size + terms] = system.products[i];
  }
  matrix[terms * size + terms] = system.squares;
  const NormalBounds<double> bounds = eliminate(terms, matrix, system.reach, system.error);
  for (std::size_t k = 0; k < terms; ++k) {
    solution[k] = -matrix[terms * size + k];
    for (std::size_t j = 0; j <= k; ++j) {
      orthonormal.hi[k * orthonormal.stride + j] = matrix[k * size + j].hi;
      orthonormal.lo[k * orthonormal.stride + j] = matrix[k * size + j].lo;
    }
  }
  solution[terms] = matrix[terms * size + terms];
  return bounds;
}

// The commonest sizes are unrolled.
inline NormalBounds<double> solve_normal(const NormalSystem& system, Pair* solution,
                                         Columns orthonormal) {
  constexpr decltype(&solve_normal<0>) kBySize[] = {
      solve_normal<0>, solve_normal<0>, solve_normal<2>, solve_normal<3>, solve_normal<4>};
  return kBySize[system.terms <= 4 && system.space == nullptr ? system.terms : 0](system, solution,
                                                                                  orthonormal);
}

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
