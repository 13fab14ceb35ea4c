// Solves normal equations G·coef = b in double-double, by symmetric elimination, and bounds the
// errors. T is one number for one fit, or a vector with a fit in each lane.
//
// With G = L·D·Lᵀ, the matrix ends with D·Lᵀ on and above its diagonal. Each column that the
// elimination clears is reused to collect L⁻¹, whose row k is a multiple of the k-th orthonormal
// term. One more row takes b, and ends as minus the solution.
//
// Errors δG and δb move the curve by ‖R⁻ᵀ(δb − δG·coef)‖. Each sum's error is bounded by a constant
// times the sizes that its two terms can reach, so that norm factors into how large the orthonormal
// terms can be and how large the fitted terms can be.
#pragma once

#include "kernels/columns.hpp"

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {

// size + 1 rows of `size` double-doubles.
template <class T>
struct DdRows {
  [[nodiscard]] LEASTWISE_INLINE DoubleWord<T> at(std::size_t i, std::size_t j) const {
    return entries[i * size + j];
  }
  LEASTWISE_INLINE void set(std::size_t i, std::size_t j, DoubleWord<T> value) const {
    entries[i * size + j] = value;
  }

  // Takes a multiple of row k from row i. Columns from k to before `first` may be left with
  // anything.
  LEASTWISE_INLINE void subtract(std::size_t i, std::size_t k, std::size_t first,
                                 DoubleWord<T> factor) const {
    for (std::size_t j = first; j < size; ++j) set(i, j, fnma(at(i, j), factor, at(k, j)));
    for (std::size_t j = 0; j < k; ++j) set(i, j, fnma(at(i, j), factor, at(k, j)));
  }

  DoubleWord<T>* entries;
  std::size_t size;
};

// The same with the high and low parts apart, so that a row is whole vectors.
struct SplitRows {
  LEASTWISE_INLINE SplitRows(double* space, std::size_t size)
      : parts{space, space + round_up(size, kLanes), 2 * round_up(size, kLanes)} {
    for (std::size_t at = 0; at < (size + 1) * parts.stride; at += kLanes) store(space + at, Vec{});
  }

  [[nodiscard]] LEASTWISE_INLINE DoubleDouble at(std::size_t i, std::size_t j) const {
    return {parts.hi[i * parts.stride + j], parts.lo[i * parts.stride + j]};
  }
  LEASTWISE_INLINE void set(std::size_t i, std::size_t j, DoubleDouble value) const {
    parts.hi[i * parts.stride + j] = value.hi;
    parts.lo[i * parts.stride + j] = value.lo;
  }

  LEASTWISE_INLINE void subtract(std::size_t i, std::size_t k, std::size_t first,
                                 DoubleDouble factor) const {
    const auto read = [&](std::size_t at) {
      return VecDd{load(parts.hi + at), load(parts.lo + at)};
    };
    for (std::size_t j = 0; j < parts.stride / 2; j += kLanes) {
      if (j >= k && j + kLanes <= first) continue;
      const std::size_t at = i * parts.stride + j;
      const VecDd left = fnma(read(at), splat(factor), read(k * parts.stride + j));
      store(parts.hi + at, left.hi);
      store(parts.lo + at, left.lo);
    }
  }

  DdMatrixView parts;
};

// Clears column k of row i, whose entry there is given. Returns the multiple of row k that it took.
template <class T, class Matrix>
LEASTWISE_INLINE DoubleWord<T> clear(const Matrix& matrix, std::size_t i, std::size_t k,
                                     std::size_t first, DoubleWord<T> entry, T inverse) {
  // A division, by way of the pivot's inverse.
  const T quotient = entry.hi * inverse;
  const DoubleWord<T> product = matrix.at(k, k) * quotient;
  const DoubleWord<T> factor{quotient,
                             ((entry.hi - product.hi) + (entry.lo - product.lo)) * inverse};
  matrix.subtract(i, k, first, factor);
  matrix.set(i, k, -fast_two_sum(factor.hi, factor.lo));
  return factor;
}

// Of a matrix whose upper triangle is set. It writes the inverse of each pivot, and calls
// `keep(k, j, value)` with the coefficients of each orthonormal term in turn. Returns the sum of
// the squared bounds on those terms, which is infinite unless the matrix is positive definite.
template <class T, class Matrix, class Keep>
LEASTWISE_INLINE T eliminate(std::size_t terms, const Matrix matrix, const T* max_abs, T* inverses,
                             const Keep& keep) {
  T squares{};
  for (std::size_t k = 0; k < terms; ++k) {
    const T inverse = inverses[k] = 1 / matrix.at(k, k).hi;
    for (std::size_t i = k + 1; i < terms; ++i) clear(matrix, i, k, i, matrix.at(k, i), inverse);
    const T unit_norm = sqrt(inverse);
    T row_bound = unit_norm * max_abs[k];
    for (std::size_t j = 0; j < k; ++j) {
      const DoubleWord<T> entry = matrix.at(k, j) * unit_norm;
      keep(k, j, entry);
      row_bound += abs(entry.hi) * max_abs[j];
    }
    keep(k, k, DoubleWord<T>{unit_norm, T{}});
    squares += row_bound * row_bound;
  }
  for (std::size_t k = 0; k < terms; ++k)
    squares = matrix.at(k, k).hi > 0 ? squares : T{} + kInfinity;
  return squares;
}

// Solves for the last row of an eliminated matrix, and turns Σy² into the residual sum of squares.
// `max_abs` has one entry for each term and one for y.
template <class T, class Matrix>
LEASTWISE_INLINE NormalBounds<T> substitute(std::size_t terms, const Matrix matrix,
                                            const T* inverses, DoubleWord<T>& squares,
                                            const T* max_abs, T inverse_r_bound, T error) {
  for (std::size_t k = 0; k < terms; ++k) {
    const DoubleWord<T> entry = matrix.at(terms, k);
    squares = fnma(squares, entry, clear(matrix, terms, k, k + 1, entry, inverses[k]));
  }
  T fitted_bound = max_abs[terms];
  for (std::size_t j = 0; j < terms; ++j) fitted_bound += abs(matrix.at(terms, j).hi) * max_abs[j];

  // The bounds are of first order, which is safe while the loss of orthogonality is small.
  const T unbounded = T{} + kInfinity;
  const T orthogonality_loss = inverse_r_bound == kInfinity ? unbounded : error * inverse_r_bound;
  return {
      .orthogonality_loss = orthogonality_loss,
      .curve_error =
          orthogonality_loss < 0.25 ? 2 * error * sqrt(inverse_r_bound) * fitted_bound : unbounded,
      .rss_error = orthogonality_loss < 0.25 ? 2 * error * fitted_bound * fitted_bound : unbounded};
}

template <class Matrix>
LEASTWISE_INLINE NormalBounds<double> solve_in(const Matrix matrix, std::size_t terms,
                                               double* inverses, const NormalSystem& system,
                                               DoubleDouble* solution, DdMatrixView inverse_r) {
  const auto entry = [&](std::size_t i, std::size_t j) {
    return system.gram[system.columns[j] * system.size + system.columns[i]];
  };
  for (std::size_t i = 0; i < terms; ++i) {
    for (std::size_t j = i; j < terms; ++j) matrix.set(i, j, entry(i, j));
    if (const double norm = system.norms[i]; system.shift > 0)
      matrix.set(i, i, entry(i, i) + to_dd(system.shift * (norm > 0 ? norm * norm : 1)));
    matrix.set(terms, i, entry(i, terms));
  }
  const double inverse_r_bound = eliminate(terms, matrix, system.norms, inverses,
                                           [&](std::size_t k, std::size_t j, DoubleDouble value) {
                                             inverse_r.hi[k * inverse_r.stride + j] = value.hi;
                                             inverse_r.lo[k * inverse_r.stride + j] = value.lo;
                                           });
  DoubleDouble squares = entry(terms, terms);
  const NormalBounds<double> bounds =
      substitute(terms, matrix, inverses, squares, system.norms, inverse_r_bound, system.error);
  for (std::size_t k = 0; k < terms; ++k) solution[k] = -matrix.at(terms, k);
  solution[terms] = squares;
  for (std::size_t i = 0; system.triangle != nullptr && i < terms; ++i) {
    for (std::size_t j = i; j < terms; ++j)
      system.triangle[j * terms + i] = matrix.at(i, j).hi * inverse_r.hi[i * inverse_r.stride + i];
  }
  return bounds;
}

template <std::size_t kTerms>
NormalBounds<double> solve_normal(const NormalSystem& system, DoubleDouble* solution,
                                  DdMatrixView inverse_r) {
  if constexpr (kTerms > 0) {
    DoubleDouble own[(kTerms + 1) * kTerms];
    double inverses[kTerms];
    return solve_in(DdRows<double>{own, kTerms}, kTerms, inverses, system, solution, inverse_r);
  } else {
    constexpr std::size_t kMost = kMaxSumsDegree + 1;
    alignas(Vec) double own[(2 * kMost + 3) * round_up(kMost, kLanes)];
    double* const space = system.terms <= kMost ? own : system.space;
    return solve_in(SplitRows(space + round_up(system.terms, kLanes), system.terms), system.terms,
                    space, system, solution, inverse_r);
  }
}

// The commonest sizes are unrolled.
inline NormalBounds<double> solve_normal(const NormalSystem& system, DoubleDouble* solution,
                                         DdMatrixView inverse_r) {
  constexpr decltype(&solve_normal<0>) kBySize[] = {
      solve_normal<0>, solve_normal<1>, solve_normal<2>, solve_normal<3>, solve_normal<4>};
  return kBySize[system.terms <= 4 ? system.terms : 0](system, solution, inverse_r);
}

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
