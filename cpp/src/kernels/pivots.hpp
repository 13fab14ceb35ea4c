// A step of Householder QR with column pivoting (Businger and Golub, 1965), with one column in each
// lane. Norms are summed afresh, which costs little here and cannot cancel.
#pragma once

#include "kernels/columns.hpp"

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {

inline void reflect_columns(const double* vector, std::size_t rows, std::size_t columns,
                            DdMatrixView matrix, double* squares) {
  for (std::size_t first = 0; first < columns; first += kStepRows) {
    Vec shares[kUnroll] = {};
    for (std::size_t i = 0; i < rows; ++i) {
      const double* const row = matrix.hi + i * matrix.stride + first;
      for (std::size_t u = 0; u < kUnroll; ++u)
        shares[u] = mul_add(load(row + u * kLanes), splat(vector[i]), shares[u]);
    }
    Vec sums[kUnroll] = {};
    for (std::size_t i = 1; i < rows; ++i) {
      double* const row = matrix.hi + i * matrix.stride + first;
      for (std::size_t u = 0; u < kUnroll; ++u) {
        const Vec value = mul_add(shares[u], splat(-vector[i]), load(row + u * kLanes));
        store(row + u * kLanes, value);
        sums[u] = mul_add(value, value, sums[u]);
      }
    }
    for (std::size_t u = 0; u < kUnroll; ++u) store(squares + first + u * kLanes, sums[u]);
  }
}

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
