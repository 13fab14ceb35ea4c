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

#include "columns.hpp"

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {

// A square of pairs, row by row.
template <class T>
struct PairRows {
  [[nodiscard]] LEASTWISE_INLINE Twofold<T> at(std::size_t i, std::size_t j) const {
    return entries[i * size + j];
  }
  LEASTWISE_INLINE void set(std::size_t i, std::size_t j, Twofold<T> value) const {
    entries[i * size + j] = value;
  }

  // Takes a multiple of row k from row i. Columns from k to before i may be left with anything.
  LEASTWISE_INLINE void subtract(std::size_t i, std::size_t k, Twofold<T> factor) const {
    for (std::size_t j = i; j < size; ++j) set(i, j, at(i, j) - at(k, j) * factor);
    for (std::size_t j = 0; j < k; ++j) set(i, j, at(i, j) - at(k, j) * factor);
  }

  Twofold<T>* entries;
  std::size_t size;
};

// The same with the high and low parts apart, so that a row is whole vectors.
struct SplitRows {
  LEASTWISE_INLINE SplitRows(double* space, std::size_t size)
      : parts{space, space + round_up(size, kLanes), 2 * round_up(size, kLanes)} {
    for (std::size_t at = 0; at < size * parts.stride; at += kLanes) store(space + at, Vec{});
  }

  [[nodiscard]] LEASTWISE_INLINE Pair at(std::size_t i, std::size_t j) const {
    return {parts.hi[i * parts.stride + j], parts.lo[i * parts.stride + j]};
  }
  LEASTWISE_INLINE void set(std::size_t i, std::size_t j, Pair value) const {
    parts.hi[i * parts.stride + j] = value.hi;
    parts.lo[i * parts.stride + j] = value.lo;
  }

  LEASTWISE_INLINE void subtract(std::size_t i, std::size_t k, Pair factor) const {
    const auto read = [&](std::size_t at) {
      return VecPair{load(parts.hi + at), load(parts.lo + at)};
    };
    for (std::size_t j = 0; j < parts.stride / 2; j += kLanes) {
      if (j >= k && j + kLanes <= i) continue;
      const std::size_t at = i * parts.stride + j;
      const VecPair left = read(at) - read(k * parts.stride + j) * splat(factor);
      store(parts.hi + at, left.hi);
      store(parts.lo + at, left.lo);
    }
  }

  Columns parts;
};

// `matrix` has terms + 1 rows of that length, of which the upper triangle is set. `reach` has one
// entry for each term and one for y.
template <class T, class Matrix>
LEASTWISE_INLINE NormalBounds<T> eliminate(std::size_t terms, const Matrix matrix, const T* reach,
                                           T error) {
  const std::size_t size = terms + 1;
  const T zero{};
  T orthonormal_reach{};  // squared
  T failures{};
  for (std::size_t k = 0; k < terms; ++k) {
    const Twofold<T> pivot = matrix.at(k, k);
    const T inverse = 1 / pivot.hi;
    failures = pivot.hi > 0 ? failures : failures + 1;
    for (std::size_t i = k + 1; i < size; ++i) {
      // A division, by way of the one inverse.
      const Twofold<T> entry = matrix.at(k, i);
      const T quotient = entry.hi * inverse;
      const Twofold<T> product = pivot * quotient;
      const Twofold<T> factor{quotient,
                              ((entry.hi - product.hi) + (entry.lo - product.lo)) * inverse};
      matrix.subtract(i, k, factor);
      matrix.set(i, k, -ordered_sum(factor.hi, factor.lo));
    }
    const T unit_norm = sqrt(inverse);
    matrix.set(k, k, {unit_norm, zero});
    T row_reach = unit_norm * reach[k];
    for (std::size_t j = 0; j < k; ++j) {
      const Twofold<T> entry = matrix.at(k, j) * unit_norm;
      matrix.set(k, j, entry);
      row_reach += abs(entry.hi) * reach[j];
    }
    orthonormal_reach += row_reach * row_reach;
  }
  T fitted_reach = reach[terms];
  for (std::size_t j = 0; j < terms; ++j) fitted_reach += abs(matrix.at(terms, j).hi) * reach[j];

  // The bounds are of first order, which is safe while the distortion is small.
  const T unbounded = zero + kInfinity;
  const T distortion = failures > 0 ? unbounded : error * orthonormal_reach;
  return {.distortion = distortion,
          .curve_error =
              distortion < 0.25 ? 2 * error * sqrt(orthonormal_reach) * fitted_reach : unbounded,
          .rss_error = distortion < 0.25 ? 2 * error * fitted_reach * fitted_reach : unbounded};
}

template <class Matrix>
LEASTWISE_INLINE NormalBounds<double> solve_in(const Matrix matrix, std::size_t terms,
                                               const NormalSystem& system, Pair* solution,
                                               Columns orthonormal) {
  for (std::size_t i = 0; i < terms; ++i) {
    for (std::size_t j = i; j < terms; ++j) matrix.set(i, j, system.gram[i * system.row_step + j]);
    if (system.ridge != nullptr) matrix.set(i, i, matrix.at(i, i) + pair(system.ridge[i]));
    matrix.set(i, terms, system.products[i]);
  }
  matrix.set(terms, terms, system.squares);
  const NormalBounds<double> bounds = eliminate(terms, matrix, system.reach, system.error);
  for (std::size_t k = 0; k < terms; ++k) {
    solution[k] = -matrix.at(terms, k);
    for (std::size_t j = 0; j <= k; ++j) {
      orthonormal.hi[k * orthonormal.stride + j] = matrix.at(k, j).hi;
      orthonormal.lo[k * orthonormal.stride + j] = matrix.at(k, j).lo;
    }
  }
  solution[terms] = matrix.at(terms, terms);
  for (std::size_t i = 0; system.triangle != nullptr && i < terms; ++i) {
    system.triangle[i * terms + i] = 1 / matrix.at(i, i).hi;
    for (std::size_t j = i + 1; j < terms; ++j)
      system.triangle[j * terms + i] = matrix.at(i, j).hi * matrix.at(i, i).hi;
  }
  return bounds;
}

template <std::size_t kTerms>
NormalBounds<double> solve_normal(const NormalSystem& system, Pair* solution, Columns orthonormal) {
  if constexpr (kTerms > 0) {
    Pair own[(kTerms + 1) * (kTerms + 1)];
    return solve_in(PairRows<double>{own, kTerms + 1}, kTerms, system, solution, orthonormal);
  } else {
    constexpr std::size_t kSize = kMaxSumsDegree + 2;
    alignas(Vec) double own[2 * kSize * round_up(kSize, kLanes)];
    return solve_in(SplitRows(system.terms < kSize ? own : system.space, system.terms + 1),
                    system.terms, system, solution, orthonormal);
  }
}

// The commonest sizes are unrolled.
inline NormalBounds<double> solve_normal(const NormalSystem& system, Pair* solution,
                                         Columns orthonormal) {
  constexpr decltype(&solve_normal<0>) kBySize[] = {
      solve_normal<0>, solve_normal<1>, solve_normal<2>, solve_normal<3>, solve_normal<4>};
  return kBySize[system.terms <= 4 ? system.terms : 0](system, solution, orthonormal);
}

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
