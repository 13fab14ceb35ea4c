// Solves normal equations in double-double by symmetric elimination of [G b; bᵀ Σy²].
//
// Each column that the elimination clears is reused to collect L⁻¹, where G = L·D·Lᵀ. Row k ends as
// the coefficients of the k-th orthogonal polynomial, and the last row as minus the solution
// followed by the residual sum of squares.
#pragma once

#include "columns.hpp"

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {

// kVectors is the length of a row, or zero if that is not known when compiling.
template <std::size_t kVectors>
bool solve_hankel(const HankelSystem& system, Pair* solution, Columns orthonormal) {
  constexpr std::size_t kMaxVectors = round_up(kMaxSumsDegree + 2, kLanes) / kLanes;
  const std::size_t terms = system.terms;
  const std::size_t vectors = kVectors > 0 ? kVectors : terms / kLanes + 1;
  VecPair matrix[(kMaxSumsDegree + 2) * kMaxVectors];
  const auto entry = [](const VecPair* row, std::size_t column) {
    return Pair{row[column / kLanes].hi[column % kLanes], row[column / kLanes].lo[column % kLanes]};
  };
  // Blending keeps the vector whole, where a scalar store would stall the next load.
  const auto with_entry = [](VecPair vector, std::size_t v, std::size_t column, Pair value) {
    const auto here =
        lane_numbers() + static_cast<double>(v * kLanes) == static_cast<double>(column);
    return VecPair{here ? splat(value.hi) : vector.hi, here ? splat(value.lo) : vector.lo};
  };

  double power_hi[2 * kMaxSumsDegree + 1];
  double power_lo[2 * kMaxSumsDegree + 1];
  for (std::size_t j = 0; j + 1 < 2 * terms; ++j) {
    power_hi[j] = system.powers[j].hi;
    power_lo[j] = system.powers[j].lo;
  }
  for (std::size_t i = 0; i <= terms; ++i) {
    for (std::size_t v = 0; v < vectors; ++v) {
      // The last row is never read left of its diagonal.
      const std::size_t size = i < terms ? terms : 0;
      VecPair part{load(power_hi + i, v * kLanes, size), load(power_lo + i, v * kLanes, size)};
      if (system.ridge != nullptr && i < terms) {
        part = part + with_entry(VecPair{}, v, i, pair(system.ridge[i]));
      }
      matrix[i * vectors + v] =
          with_entry(part, v, terms, i < terms ? system.products[i] : system.squares);
    }
  }

  for (std::size_t k = 0; k < terms; ++k) {
    VecPair* const pivot_row = matrix + k * vectors;
    const Pair pivot = entry(pivot_row, k);
    if (!(pivot.hi > 0)) return false;
    const double inverse = 1 / pivot.hi;
    const double unit_norm = __builtin_sqrt(inverse);
    VecPair factors[kMaxVectors];
    for (std::size_t v = 0; v < vectors; ++v) {
      const VecPair part = with_entry(pivot_row[v], v, k, pair(1.0));
      // A division, by way of the one inverse.
      const Vec quotient = part.hi * inverse;
      const VecPair product = splat(pivot) * quotient;
      factors[v] = {quotient, ((part.hi - product.hi) + (part.lo - product.lo)) * inverse};
      const VecPair unit = part * splat(unit_norm);
      store(orthonormal.hi + k * orthonormal.stride, v * kLanes, k + 1, unit.hi);
      store(orthonormal.lo + k * orthonormal.stride, v * kLanes, k + 1, unit.lo);
    }
    for (std::size_t i = k + 1; i <= terms; ++i) {
      const VecPair multiple = splat(entry(pivot_row, i));
      VecPair* const row = matrix + i * vectors;
      for (std::size_t v = 0; v < vectors; ++v) {
        row[v] = with_entry(row[v], v, k, pair(0.0)) - factors[v] * multiple;
      }
    }
  }

  const VecPair* const last_row = matrix + terms * vectors;
  for (std::size_t j = 0; j < terms; ++j) solution[j] = -entry(last_row, j);
  solution[terms] = entry(last_row, terms);
  return true;
}

inline bool solve_hankel(const HankelSystem& system, Pair* solution, Columns orthonormal) {
  if (system.terms < kLanes) return solve_hankel<1>(system, solution, orthonormal);
  return (system.terms < 2 * kLanes ? solve_hankel<2> : solve_hankel<0>)(system, solution,
                                                                         orthonormal);
}

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
