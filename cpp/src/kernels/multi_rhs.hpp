// The products of a design with many series, one in each lane, by the anchored sums of
// power_sums.hpp.
#pragma once

#include "kernels/power_sums.hpp"

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {

template <bool kLowTerm, bool kLowValues>
LEASTWISE_INLINE void add_term_products(const DesignColumn& term, std::size_t rows,
                                        DdMatrixView values, VecDd (&sums)[kUnroll]) {
  for (std::size_t i = 0; i < rows; ++i) {
    const Vec factor = splat(kLowTerm ? term.hi[i] : mul_add(term.hi[i], term.scale, -term.offset));
    for (std::size_t u = 0; u < kUnroll; ++u) {
      const std::size_t at = i * values.stride + u * kLanes;
      const Vec value = load(values.hi + at);
      Vec rest = power_sums::add(sums[u].hi, factor, value);
      if constexpr (kLowTerm) rest = mul_add(splat(term.lo[i]), value, rest);
      if constexpr (kLowValues) rest = mul_add(factor, load(values.lo + at), rest);
      sums[u].lo += rest;
    }
  }
}

template <bool kLowValues>
void add_cross_sums(const CrossTile& given, std::size_t first) {
  const CrossTile tile = given;  // a local copy cannot alias the sums
  const std::size_t rows = tile.design.rows;
  const DdMatrixView values{tile.values.hi + first, kLowValues ? tile.values.lo + first : nullptr,
                            tile.values.stride};
  const auto add_to_total = [&](std::size_t j, std::size_t u, VecDd part) {
    const std::size_t at = j * tile.sums.stride + first + u * kLanes;
    store(tile.sums, at, load(tile.sums, at) + part);
  };
  Vec largest[kUnroll] = {};
  for (std::size_t u = 0; u < kUnroll; ++u) {
    VecDd squares{};
    for (std::size_t i = 0; i < rows; ++i) {
      const std::size_t at = i * values.stride + u * kLanes;
      const VecDd value = load(values, at);
      VecDd weighted = value;
      if constexpr (kLowValues) {
        const DoubleDouble weight{tile.weights.hi[i],
                                  tile.weights.lo == nullptr ? 0 : tile.weights.lo[i]};
        store(values, at, weighted = value * splat(scaled(weight, tile.weights.scale)));
      }
      squares = sloppy_add(squares, kLowValues ? weighted * value : two_prod(value.hi, value.hi));
      largest[u] = max(largest[u], abs(weighted.hi));
    }
    add_to_total(tile.design.terms, u, squares);
    store(tile.largest + first + u * kLanes, largest[u]);
  }
  for (std::size_t j = 0; j < tile.design.terms; ++j) {
    const DesignColumn term = tile.design.columns[j];
    Vec anchors[kUnroll];
    VecDd sums[kUnroll];
    for (std::size_t u = 0; u < kUnroll; ++u) {
      anchors[u] = power_sums::anchor_for(
          largest[u] * (tile.max_abs_values[j] * (static_cast<double>(rows) + 0.01)));
      sums[u] = {anchors[u], Vec{}};
    }
    term.lo != nullptr ? add_term_products<true, kLowValues>(term, rows, values, sums)
                       : add_term_products<false, kLowValues>(term, rows, values, sums);
    for (std::size_t u = 0; u < kUnroll; ++u)
      add_to_total(j, u, {sums[u].hi - anchors[u], sums[u].lo});
  }
}

inline void add_cross_sums(const CrossTile& tile) {
  for (std::size_t first = 0; first < tile.series; first += kStepRows)
    tile.values.lo != nullptr ? add_cross_sums<true>(tile, first)
                              : add_cross_sums<false>(tile, first);
}

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
