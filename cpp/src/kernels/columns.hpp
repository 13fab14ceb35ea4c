// Single passes over one column, and the loads that other kernels share.
#pragma once

#include "../scaling.hpp"
#include "kernel.hpp"

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {

// Independent vectors in flight, to hide the latency of each one's chain of operations.
inline constexpr std::size_t kUnroll = 4;
inline constexpr std::size_t kStepRows = kUnroll * kLanes;
static_assert(kRowPadding % kStepRows == 0);

// One in the lanes before `size`, zero past it.
LEASTWISE_INLINE Vec row_mask(std::size_t first, std::size_t size) {
  return lane_numbers() + static_cast<double>(first) < static_cast<double>(size) ? splat(1.0)
                                                                                 : Vec{};
}

LEASTWISE_INLINE VecPair load(Weights weights, std::size_t first, std::size_t size) {
  if (weights.hi == nullptr) return {row_mask(first, size), Vec{}};
  const Vec lo = weights.lo == nullptr ? Vec{} : load(weights.lo, first, size);
  return scaled(VecPair{load(weights.hi, first, size), lo}, weights.scale);
}

LEASTWISE_INLINE VecPair load(Columns columns, std::size_t at) {
  return {load(columns.hi + at), load(columns.lo + at)};
}

LEASTWISE_INLINE void store(Columns columns, std::size_t at, VecPair value) {
  store(columns.hi + at, value.hi);
  store(columns.lo + at, value.lo);
}

inline Extent scan(const double* values, std::size_t size) {
  Vec least[kUnroll];
  Vec most[kUnroll];
  Vec sum[kUnroll] = {};
  for (std::size_t u = 0; u < kUnroll; ++u) least[u] = most[u] = splat(values[0]);
  std::size_t i = 0;
  for (; i + kStepRows <= size; i += kStepRows) {
    for (std::size_t u = 0; u < kUnroll; ++u) {
      const Vec value = load(values + i + u * kLanes);
      least[u] = min(least[u], value);
      most[u] = max(most[u], value);
      sum[u] += value;
    }
  }
  for (; i < size; i += kLanes) {
    const Vec value = load(values, i, size, values[0]);
    least[0] = min(least[0], value);
    most[0] = max(most[0], value);
    sum[0] += load(values, i, size);
  }
  for (std::size_t u = 1; u < kUnroll; ++u) {
    least[0] = min(least[0], least[u]);
    most[0] = max(most[0], most[u]);
    sum[0] += sum[u];
  }
  return {lane_min(least[0]), lane_max(most[0]), lane_sum(sum[0])};
}

inline void inverse_squares(const double* sigma, std::size_t size, double unit, Columns weights) {
  for (std::size_t i = 0; i < size; i += kLanes) {
    // Past this ratio the weight underflows anyway, and the product could not be split.
    const Vec ratio = min(load(sigma, i, size, unit) * (1 / unit), splat(0x1p900));
    const VecPair inverse = splat(pair(1.0)) / VecPair{ratio, Vec{}};
    store(weights, i, inverse * inverse);
  }
}

inline void weigh_column(Target column, Weights weights, std::size_t size, double* out) {
  for (std::size_t i = 0; i < size; i += kLanes) {
    Vec value = load(column.y, i, size) * column.scale - column.offset;
    if (weights.hi != nullptr) value *= sqrt(load(weights, i, size).hi);
    store(out, i, size, value);
  }
}

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
