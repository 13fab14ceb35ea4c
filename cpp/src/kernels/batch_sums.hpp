// Power sums of many fits, with one fit in each lane.
#pragma once

#include "kernels/power_sums.hpp"

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {

LEASTWISE_INLINE double* field(const FitBatch& lanes, FitBatch::Field which, std::size_t first) {
  return lanes.fields.hi + which * lanes.fields.stride + first;
}

inline void scan_series(const SeriesTile& tile, const FitBatch& lanes) {
  for (std::size_t first = 0; first < kBatchSeries; first += kLanes) {
    constexpr FitBatch::Field kKept[] = {FitBatch::kXMin, FitBatch::kXMax,       FitBatch::kYMin,
                                         FitBatch::kYMax, FitBatch::kWMin,       FitBatch::kWMax,
                                         FitBatch::kRows, FitBatch::kZeroWeights};
    Vec kept[8];
    for (std::size_t k = 0; k < 8; ++k) kept[k] = load(field(lanes, kKept[k], first));
    // NaN loses every comparison, and so changes no range.
    const auto widen = [&](std::size_t k, Vec value) {
      kept[k] = min(value, kept[k]);
      kept[k + 1] = max(value, kept[k + 1]);
    };
    for (std::size_t at = first; at < tile.rows * kBatchSeries; at += kBatchSeries) {
      const Vec x = load(tile.x + at);
      const Vec y = load(tile.y + at);
      auto usable = (x >= -kInfinity) & (y >= -kInfinity);
      if (tile.w != nullptr) {
        const Vec w = load(tile.w + at);
        usable &= w > 0;
        kept[7] += w == 0 ? splat(1.0) : Vec{};
        widen(4, usable | (w < 0) | (lanes.is_sigma ? w == 0 : usable) ? w : splat(kNan));
      }
      widen(0, usable ? x : splat(kNan));
      widen(2, usable ? y : splat(kNan));
      kept[6] += usable ? splat(1.0) : Vec{};
    }
    for (std::size_t k = 0; k < 8; ++k) store(field(lanes, kKept[k], first), kept[k]);
  }
}

// Four rows of kLanes series.
template <bool kPlain, bool kPowers>
LEASTWISE_INLINE void add_series_rows(const SeriesTile& tile, const FitBatch& lanes,
                                      std::size_t first, std::size_t row, VecDd* __restrict sums) {
  const auto own = [&](FitBatch::Field which) { return load(field(lanes, which, first)); };
  VecDd t[kUnroll];
  VecDd weight[kUnroll];
  Vec y[kUnroll];
  for (std::size_t u = 0; u < kUnroll; ++u) {
    const std::size_t at = (row + u) * kBatchSeries + first;
    Vec x = load(tile.x + at) * own(FitBatch::kXScale);
    y[u] = load(tile.y + at) * own(FitBatch::kYScale) - own(FitBatch::kYCentre);
    if constexpr (!kPlain) {
      const Vec w = tile.w == nullptr ? splat(1.0) : load(tile.w + at);
      const auto usable = (x >= -kInfinity) & (y[u] >= -kInfinity) & (w > 0);
      x = usable ? x : own(FitBatch::kXCentre);
      y[u] = usable ? y[u] : Vec{};
      weight[u] = {w * own(FitBatch::kWScale), Vec{}};
      if (lanes.is_sigma) weight[u] = squared(w / sqrt(own(FitBatch::kWScale)), true);
      weight[u] = {usable ? weight[u].hi : Vec{}, usable ? weight[u].lo : Vec{}};
    }
    t[u] = fast_two_sum(-own(FitBatch::kXCentre), x);
  }
  power_sums::add_terms<kPlain, kPowers>(t, y, weight, lanes.degree, sums);
}

// Scaled weights are at most one.
inline void add_series_sums(const SeriesTile& given, const FitBatch& given_lanes) {
  const SeriesTile tile = given;  // local copies cannot alias the sums
  const FitBatch lanes = given_lanes;
  const std::size_t count = 3 * lanes.degree + 3;
  const auto rows = static_cast<double>(tile.rows);
  for (std::size_t first = 0; first < kBatchSeries; first += kLanes) {
    Vec anchors[3 * kMaxLaneDegree + 3];
    VecDd sums[3 * kMaxLaneDegree + 3];
    power_sums::set_anchors(splat(rows), load(field(lanes, FitBatch::kXMaxAbs, first)),
                            load(field(lanes, FitBatch::kYMaxAbs, first)), lanes.degree, anchors);
    for (std::size_t j = 0; j < count; ++j) sums[j] = {anchors[j], Vec{}};
    std::size_t row = 0;
    for (; row + kUnroll <= tile.gapless_rows; row += kUnroll) {
      tile.has_powers ? add_series_rows<true, false>(tile, lanes, first, row, sums)
                      : add_series_rows<true, true>(tile, lanes, first, row, sums);
    }
    for (; row < tile.rows; row += kUnroll)
      add_series_rows<false, true>(tile, lanes, first, row, sums);
    for (std::size_t j = tile.has_powers ? 2 * lanes.degree + 1 : 0; j < count; ++j) {
      const std::size_t at = j * lanes.sums.stride + first;
      store(lanes.sums, at, load(lanes.sums, at) + VecDd{sums[j].hi - anchors[j], sums[j].lo});
    }
    double* const error = field(lanes, FitBatch::kError, first);
    store(error,
          load(error) +
              power_sums::error_bound(lanes.degree, tile.rows, tile.rows / kUnroll, rows, rows) +
              4 * kDdRoundoff * load(lanes.sums.hi + first));
  }
}

LEASTWISE_INLINE std::size_t count_sums(const FitBatch& lanes) {
  return lanes.axes == nullptr ? 3 * lanes.degree + 3 : (lanes.degree + 2) * (lanes.degree + 3) / 2;
}

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
