// Single passes over one column, and the loads that other kernels share.
#pragma once

#include "arith/scaling.hpp"
#include "kernels/kernel_table.hpp"

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {

// Independent vectors in flight, to hide the latency of each one's chain of operations.
inline constexpr std::size_t kUnroll = 4;
inline constexpr std::size_t kStepRows = kUnroll * kLanes;
static_assert(kRowPadding % kStepRows == 0);

// The address may lie outside the array, so it is never formed as a pointer into it.
LEASTWISE_INLINE void prefetch(const double* values, std::ptrdiff_t ahead) {
  const auto address =
      __builtin_bit_cast(std::intptr_t, values) + ahead * std::ptrdiff_t{sizeof(double)};
  __builtin_prefetch(__builtin_bit_cast(const void*, address), 0, 2);
}

// One in the lanes before `size`, zero past it.
LEASTWISE_INLINE Vec row_mask(std::size_t first, std::size_t size) {
  return lane_numbers() + static_cast<double>(first) < static_cast<double>(size) ? splat(1.0)
                                                                                 : Vec{};
}

LEASTWISE_INLINE VecDd load(Weights weights, std::size_t first, std::size_t size) {
  if (weights.hi == nullptr) return {row_mask(first, size), Vec{}};
  const Vec lo = weights.lo == nullptr ? Vec{} : load(weights.lo, first, size);
  return scaled(VecDd{load(weights.hi, first, size), lo}, weights.scale);
}

LEASTWISE_INLINE VecDd load(DdMatrixView columns, std::size_t at) {
  return {load(columns.hi + at), columns.lo == nullptr ? Vec{} : load(columns.lo + at)};
}

LEASTWISE_INLINE void store(DdMatrixView columns, std::size_t at, VecDd value) {
  store(columns.hi + at, value.hi);
  if (columns.lo != nullptr) store(columns.lo + at, value.lo);
}

// Up to kLanes of `count` double-doubles, one in each lane.
template <std::size_t... kLane>
LEASTWISE_INLINE VecDd load(const DoubleDouble* pairs, std::size_t count,
                            std::index_sequence<kLane...> /*lanes*/) {
  const auto* const parts = reinterpret_cast<const double*>(pairs);
  const Vec halves[] = {load(parts, 0, 2 * count), load(parts, kLanes, 2 * count)};
  return {__builtin_shufflevector(halves[0], halves[1], (2 * kLane)...),
          __builtin_shufflevector(halves[0], halves[1], (2 * kLane + 1)...)};
}

template <std::size_t... kLane>
LEASTWISE_INLINE void store(DoubleDouble* pairs, std::size_t count, VecDd value,
                            std::index_sequence<kLane...> /*lanes*/) {
  auto* const parts = reinterpret_cast<double*>(pairs);
  store(parts, 0, 2 * count,
        __builtin_shufflevector(value.hi, value.lo, (kLane / 2 + kLane % 2 * kLanes)...));
  store(
      parts, kLanes, 2 * count,
      __builtin_shufflevector(value.hi, value.lo, ((kLanes + kLane) / 2 + kLane % 2 * kLanes)...));
}

inline constexpr auto kEachLane = std::make_index_sequence<kLanes>();

// Adds lane k of `terms` to sums[k], for k below `count`.
LEASTWISE_INLINE void add_to_dds(DoubleDouble* sums, std::size_t count, VecDd terms) {
  store(sums, count, load(sums, count, kEachLane) + terms, kEachLane);
}

inline void add_dds(const DoubleDouble* terms, std::size_t count, DoubleDouble* sums) {
  for (std::size_t k = 0; k < count; k += kLanes)
    add_to_dds(sums + k, count - k, load(terms + k, count - k, kEachLane));
}

// The leading part of one vector of a design column.
LEASTWISE_INLINE Vec leading_part(const DesignColumn& term, Vec stored) {
  return mul_add(stored, splat(term.scale), splat(-term.offset));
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
  for (std::size_t half = kUnroll / 2; half > 0; half /= 2) {
    for (std::size_t u = 0; u < half; ++u) {
      least[u] = min(least[u], least[u + half]);
      most[u] = max(most[u], most[u + half]);
      sum[u] += sum[u + half];
    }
  }
  for (; i < size; i += kLanes) {
    const Vec value = load(values, i, size, values[0]);
    least[0] = min(least[0], value);
    most[0] = max(most[0], value);
    sum[0] += load(values, i, size);
  }
  return {lane_min(least[0]), lane_max(most[0]), lane_sum(sum[0])};
}

// Neighbouring rows are interleaved, which leaves two squares of pairs. Dealing pairs into evens
// and odds over and over transposes those. Each such shuffle is a single instruction.
template <std::size_t... kLane>
LEASTWISE_INLINE void transpose_square(Vec* square, std::index_sequence<kLane...> /*lanes*/) {
  for (std::size_t k = 0; k < kLanes; k += 2) {
    const Vec a = square[k];
    const Vec b = square[k + 1];
    square[k] = __builtin_shufflevector(a, b, (kLane / 2 * 2 + kLane % 2 * kLanes)...);
    square[k + 1] = __builtin_shufflevector(a, b, (kLane / 2 * 2 + kLane % 2 * kLanes + 1)...);
  }
  for (std::size_t span = 2; span < kLanes; span *= 2) {
    const Vec before[] = {square[kLane]...};
    for (std::size_t k = 0; k < kLanes / 2; ++k) {
      const Vec a = before[k / 2 * 4 + k % 2];
      const Vec b = before[(k / 2 * 4 + k % 2 + 2) % kLanes];
      square[k] = __builtin_shufflevector(a, b, (kLane / 2 * 4 + kLane % 2)...);
      square[k + kLanes / 2] =
          __builtin_shufflevector(a, b, ((kLane / 2 * 4 + kLane % 2 + 2) % (2 * kLanes))...);
    }
  }
}

// Up to kLanes rows of `width` adjacent values, with one row in each lane. Shuffles fall away if
// only columns that the caller never uses need them.
LEASTWISE_INLINE void load_columns(const double* values, std::ptrdiff_t row_stride,
                                   std::size_t rows, std::size_t width, std::ptrdiff_t lookahead,
                                   Vec* square) {
  for (std::size_t k = 0; k < kLanes; ++k) {
    const double* const row = values + static_cast<std::ptrdiff_t>(k < rows ? k : 0) * row_stride;
    prefetch(row, lookahead);
    square[k] = load(row, 0, width);
  }
  transpose_square(square, kEachLane);
}

// It writes at most kWidth columns.
template <std::size_t kWidth>
LEASTWISE_INLINE void transpose_group(const double* values, std::ptrdiff_t row_stride,
                                      std::size_t rows, std::size_t width, std::ptrdiff_t lookahead,
                                      double* out, std::size_t stride) {
  Vec square[kLanes];
  load_columns(values, row_stride, rows, width, lookahead, square);
  for (std::size_t k = 0; k < kWidth; ++k) {
    if (k < width) store(out + k * stride, square[k]);
  }
}

// After the whole groups of kLanes columns, at most kRest are left.
template <std::size_t kRest>
void transpose(const double* values, std::ptrdiff_t row_stride, std::size_t rows,
               std::size_t columns, DdMatrixView out) {
  const auto lookahead = static_cast<std::ptrdiff_t>(kLanes + 512 / columns) * row_stride;
  const std::size_t rest = columns % kLanes;
  const auto transpose_rows = [&](std::size_t i, std::size_t count) __attribute__((always_inline)) {
    const double* const row = values + static_cast<std::ptrdiff_t>(i) * row_stride;
    std::size_t j = 0;
    for (; j + kLanes <= columns; j += kLanes) {
      transpose_group<kLanes>(row + j, row_stride, count, kLanes, lookahead,
                              out.hi + j * out.stride + i, out.stride);
    }
    if (rest == 0) return;
    transpose_group<kRest>(row + j, row_stride, count, rest, lookahead, out.hi + j * out.stride + i,
                           out.stride);
  };
  std::size_t i = 0;
  for (; i + kLanes <= rows; i += kLanes) transpose_rows(i, kLanes);
  if (i < rows) transpose_rows(i, rows - i);
}

inline void transpose(const double* values, std::ptrdiff_t row_stride, std::size_t rows,
                      std::size_t columns, DdMatrixView out) {
  (columns % kLanes <= 2 ? transpose<2> : transpose<kLanes>)(values, row_stride, rows, columns,
                                                             out);
}

// The values beside them are usually wanted next.
inline void copy_rows(const double* values, std::ptrdiff_t row_stride, std::size_t rows,
                      double* out) {
  for (std::size_t i = 0; i < rows; ++i) {
    const double* const row = values + static_cast<std::ptrdiff_t>(i) * row_stride;
    for (std::size_t j = 0; j < kBatchSeries; j += 8) prefetch(row + j, 2 * kBatchSeries);
    for (std::size_t j = 0; j < kBatchSeries; j += kLanes)
      store(out + i * kBatchSeries + j, load(row + j));
  }
}

LEASTWISE_INLINE VecDd squared(Vec value, bool invert) {
  // Past this the inverse underflows anyway, and the product could not be split.
  const VecDd held{min(value, splat(0x1p900)), Vec{}};
  const VecDd root = invert ? splat(to_dd(1.0)) / held : held;
  return root * root;
}

inline void squares(const double* values, std::size_t size, double unit, bool invert,
                    DdMatrixView weights) {
  for (std::size_t i = 0; i < size; i += kLanes) {
    store(weights, i, squared(load(values, i, size, unit) * (1 / unit), invert));
  }
}

inline void multiply_columns(DdMatrixView left, DdMatrixView right, std::size_t size,
                             DdMatrixView out) {
  for (std::size_t i = 0; i < size; i += kLanes) store(out, i, load(left, i) * load(right, i));
}

inline void root_weights(Weights weights, std::size_t size, double* out) {
  for (std::size_t i = 0; i < size; i += kLanes) store(out + i, sqrt(load(weights, i, size).hi));
}

inline void weigh_column(ScaledColumn column, const double* factors, std::size_t size,
                         double* out) {
  for (std::size_t i = 0; i < size; i += kLanes) {
    prefetch(column.y + i, static_cast<std::ptrdiff_t>(size));
    const Vec value = load(column.y, i, size) * column.scale - column.offset;
    store(out, i, size, factors == nullptr ? value : value * load(factors, i, size));
  }
}

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
