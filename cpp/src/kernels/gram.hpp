// The products of all pairs of a tile's columns, by the anchored sums of power_sums.hpp.
#pragma once

#include "kernels/power_sums.hpp"

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {
namespace products {

// Copies a column times √w, with zeros after its last row, and finds its range.
template <bool kLow>
LEASTWISE_INLINE void stage_column(const GramTile& tile, std::size_t j) {
  const DesignColumn term = tile.design.columns[j];
  const std::size_t rows = tile.design.rows;
  Vec least = splat(kInfinity);
  Vec greatest = -least;
  const auto stage = [&](std::size_t i, bool is_whole) {
    const auto read = [&](const double* values) {
      return is_whole ? load(values + i) : load(values, i, rows, values[i]);
    };
    prefetch(term.hi + i, static_cast<std::ptrdiff_t>(rows));
    VecDd value{leading_part(term, read(term.hi)), Vec{}};
    if constexpr (kLow) {
      if (term.lo != nullptr) value.lo = read(term.lo);
      if (tile.weights.hi != nullptr) value = value * load(tile.roots, i);
    }
    least = min(least, value.hi);
    greatest = max(greatest, value.hi);
    if (!is_whole) value = {value.hi * row_mask(i, rows), value.lo * row_mask(i, rows)};
    const std::size_t at = j * tile.values.stride + i;
    store(tile.values.hi + at, value.hi);
    if constexpr (kLow) store(tile.values.lo + at, value.lo);
  };
  std::size_t i = 0;
  for (; i + kLanes <= rows; i += kLanes) stage(i, true);
  if (i < rows) stage(i, false);
  tile.least[j] = lane_min(least);
  tile.greatest[j] = lane_max(greatest);
}

// Column j times kCount columns from `first`. A lane's sum of unit columns stays within `capacity`.
template <bool kLow, std::size_t kCount>
LEASTWISE_INLINE void add_block(const GramTile& tile, std::size_t first, std::size_t j,
                                double capacity) {
  const Vec max_abs_values = max(-load(tile.least + first), load(tile.greatest + first));
  const Vec anchors =
      power_sums::anchor_for(max_abs_values * (max(-tile.least[j], tile.greatest[j]) * capacity));
  Vec leading[kLanes] = {};
  Vec rests[kLanes] = {};
  for (std::size_t k = 0; k < kCount; ++k) leading[k] = splat(anchors[k]);
  const std::size_t stride = tile.values.stride;
  for (std::size_t i = 0; i < tile.design.rows; i += kLanes) {
    const Vec factor = load(tile.values.hi + j * stride + i);
    const Vec factor_low = kLow ? load(tile.values.lo + j * stride + i) : Vec{};
    for (std::size_t k = 0; k < kCount; ++k) {
      const std::size_t at = (first + k) * stride + i;
      const Vec value = load(tile.values.hi + at);
      Vec rest = power_sums::add(leading[k], value, factor);
      if constexpr (kLow)
        rest = mul_add(load(tile.values.lo + at), factor, mul_add(value, factor_low, rest));
      rests[k] += rest;
    }
  }
  for (std::size_t k = 0; k < kCount; ++k) leading[k] -= anchors[k];
  add_to_dds(tile.sums + j * tile.design.terms + first, j + 1 - first,
             {lane_sums(leading), lane_sums(rests)});
}

template <bool kLow>
void add_tile(const GramTile& given, double capacity) {
  const GramTile tile = given;  // a local copy cannot alias the sums
  const std::size_t size = tile.design.terms;
  for (std::size_t i = 0; tile.weights.hi != nullptr && i < tile.design.rows; i += kLanes) {
    const VecDd weight = load(tile.weights, i, tile.design.rows);
    const Vec root = sqrt(weight.hi);
    const VecDd square = two_prod(root, root);
    const Vec rest = (weight.hi - square.hi) + (weight.lo - square.lo);
    store(tile.roots, i, {root, root > 0 ? rest / (2 * root) : Vec{}});
  }
  for (std::size_t j = 0; j < size; ++j) stage_column<kLow>(tile, j);
  for (std::size_t first = 0; first < size; first += kLanes) {
    for (std::size_t j = first; j < size; ++j) {
      j < first + kLanes / 2 ? add_block<kLow, kLanes / 2>(tile, first, j, capacity)
                             : add_block<kLow, kLanes>(tile, first, j, capacity);
    }
  }
}

}  // namespace products

inline double add_gram(const GramTile& tile) {
  const std::size_t vectors = round_up(tile.design.rows, kLanes) / kLanes;
  const auto steps = static_cast<double>(vectors);
  // An anchor must hold one lane, and its grid must hold the sum of all lanes.
  const double lane_rows = max(steps, static_cast<double>(tile.design.rows) / 4) * (1 + 0x1p-20);
  (tile.values.lo != nullptr ? products::add_tile<true> : products::add_tile<false>)(tile,
                                                                                     lane_rows);
  // Each rest is below 2^-51·lane_rows, and their running sum is rounded once per step.
  return 4 * kDdRoundoff * (lane_rows + 4) * (steps / 2 + 8);
}

inline void add_row_gram(const DoubleDouble* values, DoubleDouble weight, std::size_t size,
                         DoubleDouble* sums) {
  for (std::size_t j = 0; j < size; ++j) {
    const VecDd weighted = splat(values[j] * weight);
    for (std::size_t k = 0; k <= j; k += kLanes)
      add_to_dds(sums + j * size + k, j + 1 - k, weighted * load(values + k, j + 1 - k, kEachLane));
  }
}

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
