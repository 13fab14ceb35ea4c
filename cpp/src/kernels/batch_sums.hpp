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

// Each row's own terms, about the centres of the window whose place they take.
// kPlain promises that every weight is one, and sets the whole sum of those.
template <bool kPlain>
void write_terms(WindowRows rows, FitBatch lanes, std::size_t back, DdMatrixView out) {
  const std::size_t degree = lanes.degree;
  const std::size_t count = round_up(rows.count, rows.window);
  for (std::size_t i = 0; i < count; i += kLanes) {
    const auto own = [&](FitBatch::Field which) { return load(field(lanes, which, i)); };
    const auto read = [&](const double* values) { return load(values + i - back); };
    const auto keep = [&](std::size_t sum, VecDd value) {
      store(out, sum * out.stride + i, value);
    };
    VecDd power = kPlain ? splat(to_dd(1)) : VecDd{read(rows.w_hi), read(rows.w_lo)};
    const auto centred = [&](const double* values, FitBatch::Field scale, FitBatch::Field centre) {
      return two_sum(power.hi > 0 ? read(values) * own(scale) : own(centre), -own(centre));
    };
    const VecDd t = centred(rows.x, FitBatch::kXScale, FitBatch::kXCentre);
    VecDd y = centred(rows.y, FitBatch::kYScale, FitBatch::kYCentre);
    if (lanes.reference.hi != nullptr) {
      VecDd curve{};
      for (std::size_t j = degree + 1; j-- > 0;)
        curve = sloppy_mul_add(curve, t, load(lanes.reference, j * lanes.reference.stride + i));
      y = normalized(sloppy_add(y, -curve));
    }
    const VecDd weighted_y = kPlain ? y : power * y;
    keep(0, kPlain ? splat(to_dd(static_cast<double>(rows.window))) : power);
    keep(2 * degree + 1, weighted_y);
    keep(3 * degree + 2, weighted_y * y);
    for (std::size_t j = 1; j <= 2 * degree; ++j) {
      power = kPlain && j == 1 ? t : power * t;
      keep(j, power);
      if (j <= degree) keep(2 * degree + 1 + j, power * y);
    }
  }
}

// Turns one block's terms into their prefix sums, and another's into suffix sums, side by side.
LEASTWISE_INLINE void scan_both_ways(DdMatrixView forward, DdMatrixView backward,
                                     std::size_t size) {
  using Both = double __attribute__((vector_size(2 * sizeof(double))));
  DoubleWord<Both> sums{};
  for (std::size_t i = 0, k = size - 1; i < size; ++i, --k) {
    sums = sloppy_add(sums,
                      {Both{forward.hi[i], backward.hi[k]}, Both{forward.lo[i], backward.lo[k]}});
    if (i % 32 == 31) sums = normalized(sums);
    forward.hi[i] = sums.hi[0];
    forward.lo[i] = sums.lo[0];
    backward.hi[k] = sums.hi[1];
    backward.lo[k] = sums.lo[1];
  }
}

// A window is a suffix of one block and a prefix of the next, so no row is ever subtracted.
inline void window_sums(const WindowRows& given, const FitBatch& given_lanes) {
  const WindowRows rows = given;  // local copies cannot alias the sums
  const FitBatch lanes = given_lanes;
  const auto write = rows.w_hi == nullptr ? write_terms<true> : write_terms<false>;
  write(rows, lanes, 0, lanes.sums);
  write(rows, lanes, rows.window - 1, rows.scratch);
  for (std::size_t j = rows.w_hi == nullptr ? 1 : 0; j < 3 * lanes.degree + 3; ++j) {
    const auto from = [&](DdMatrixView columns, std::size_t start) {
      return DdMatrixView{columns.hi + j * columns.stride + start,
                          columns.lo + j * columns.stride + start, 0};
    };
    for (std::size_t start = 0; start < rows.count; start += rows.window) {
      const DdMatrixView suffixes = from(rows.scratch, start);
      suffixes.hi[rows.window - 1] = suffixes.lo[rows.window - 1] =
          0;  // that window is the block itself
      scan_both_ways(from(lanes.sums, start), suffixes, rows.window);
    }
    for (std::size_t i = 0; i < rows.count; i += kLanes) {
      store(from(lanes.sums, 0), i,
            normalized(sloppy_add(load(from(lanes.sums, 0), i), load(from(rows.scratch, 0), i))));
    }
  }
}

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
