// Power sums of many fits, with one fit in each lane.
#pragma once

#include "kernels/power_sums.hpp"

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {

LEASTWISE_INLINE double* field(const Lanes& lanes, Lanes::Field which, std::size_t first) {
  return lanes.fields.hi + which * lanes.fields.stride + first;
}

inline void survey_series(const SeriesTile& tile, const Lanes& lanes) {
  for (std::size_t first = 0; first < kBatchSeries; first += kLanes) {
    constexpr Lanes::Field kKept[] = {Lanes::kXMin, Lanes::kXMax,       Lanes::kYMin,
                                      Lanes::kYMax, Lanes::kWMin,       Lanes::kWMax,
                                      Lanes::kRows, Lanes::kZeroWeights};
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
LEASTWISE_INLINE void add_series_rows(const SeriesTile& tile, const Lanes& lanes, std::size_t first,
                                      std::size_t row, VecPair* __restrict sums) {
  const auto own = [&](Lanes::Field which) { return load(field(lanes, which, first)); };
  VecPair t[kUnroll];
  VecPair weight[kUnroll];
  Vec y[kUnroll];
  for (std::size_t u = 0; u < kUnroll; ++u) {
    const std::size_t at = (row + u) * kBatchSeries + first;
    Vec x = load(tile.x + at) * own(Lanes::kXScale);
    y[u] = load(tile.y + at) * own(Lanes::kYScale) - own(Lanes::kYCentre);
    if constexpr (!kPlain) {
      const Vec w = tile.w == nullptr ? splat(1.0) : load(tile.w + at);
      const auto usable = (x >= -kInfinity) & (y[u] >= -kInfinity) & (w > 0);
      x = usable ? x : own(Lanes::kXCentre);
      y[u] = usable ? y[u] : Vec{};
      weight[u] = {w * own(Lanes::kWScale), Vec{}};
      if (lanes.is_sigma) weight[u] = squared(w / sqrt(own(Lanes::kWScale)), true);
      weight[u] = {usable ? weight[u].hi : Vec{}, usable ? weight[u].lo : Vec{}};
    }
    t[u] = ordered_sum(-own(Lanes::kXCentre), x);
  }
  power_sums::add_terms<kPlain, kPowers>(t, y, weight, lanes.degree, sums);
}

// Scaled weights are at most one.
inline void add_series_sums(const SeriesTile& given, const Lanes& given_lanes) {
  const SeriesTile tile = given;  // local copies cannot alias the sums
  const Lanes lanes = given_lanes;
  const std::size_t count = 3 * lanes.degree + 3;
  const auto rows = static_cast<double>(tile.rows);
  for (std::size_t first = 0; first < kBatchSeries; first += kLanes) {
    Vec anchors[3 * kMaxLaneDegree + 3];
    VecPair sums[3 * kMaxLaneDegree + 3];
    power_sums::set_anchors(splat(rows), load(field(lanes, Lanes::kXReach, first)),
                            load(field(lanes, Lanes::kYReach, first)), lanes.degree, anchors);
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
      store(lanes.sums, at, load(lanes.sums, at) + VecPair{sums[j].hi - anchors[j], sums[j].lo});
    }
    double* const error = field(lanes, Lanes::kError, first);
    store(error,
          load(error) +
              power_sums::error_bound(lanes.degree, tile.rows, tile.rows / kUnroll, rows, rows) +
              4 * kPairRoundoff * load(lanes.sums.hi + first));
  }
}

// Each row's own terms, about the centres of the window whose place they take.
// kPlain promises that every weight is one, and sets the whole sum of those.
template <bool kPlain>
void write_terms(WindowRows rows, Lanes lanes, std::size_t back, Columns out) {
  const std::size_t degree = lanes.degree;
  const std::size_t count = round_up(rows.count, rows.window);
  for (std::size_t i = 0; i < count; i += kLanes) {
    const auto own = [&](Lanes::Field which) { return load(field(lanes, which, i)); };
    const auto read = [&](const double* values) { return load(values + i - back); };
    const auto keep = [&](std::size_t sum, VecPair value) {
      store(out, sum * out.stride + i, value);
    };
    VecPair power = kPlain ? splat(pair(1)) : VecPair{read(rows.w_hi), read(rows.w_lo)};
    const auto centred = [&](const double* values, Lanes::Field scale, Lanes::Field centre) {
      return exact_sum(power.hi > 0 ? read(values) * own(scale) : own(centre), -own(centre));
    };
    const VecPair t = centred(rows.x, Lanes::kXScale, Lanes::kXCentre);
    const VecPair y = centred(rows.y, Lanes::kYScale, Lanes::kYCentre);
    const VecPair weighted_y = kPlain ? y : power * y;
    keep(0, kPlain ? splat(pair(static_cast<double>(rows.window))) : power);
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
LEASTWISE_INLINE void scan_both_ways(Columns forward, Columns backward, std::size_t size) {
  using Both = double __attribute__((vector_size(2 * sizeof(double))));
  Twofold<Both> sums{};
  for (std::size_t i = 0, k = size - 1; i < size; ++i, --k) {
    sums =
        loose_sum(sums, {Both{forward.hi[i], backward.hi[k]}, Both{forward.lo[i], backward.lo[k]}});
    if (i % 32 == 31) sums = normalized(sums);
    forward.hi[i] = sums.hi[0];
    forward.lo[i] = sums.lo[0];
    backward.hi[k] = sums.hi[1];
    backward.lo[k] = sums.lo[1];
  }
}

// A window is a suffix of one block and a prefix of the next, so no row is ever subtracted.
inline void window_sums(const WindowRows& given, const Lanes& given_lanes) {
  const WindowRows rows = given;  // local copies cannot alias the sums
  const Lanes lanes = given_lanes;
  const auto write = rows.w_hi == nullptr ? write_terms<true> : write_terms<false>;
  write(rows, lanes, 0, lanes.sums);
  write(rows, lanes, rows.window - 1, rows.scratch);
  for (std::size_t j = rows.w_hi == nullptr ? 1 : 0; j < 3 * lanes.degree + 3; ++j) {
    const auto from = [&](Columns columns, std::size_t start) {
      return Columns{columns.hi + j * columns.stride + start,
                     columns.lo + j * columns.stride + start, 0};
    };
    for (std::size_t start = 0; start < rows.count; start += rows.window) {
      const Columns suffixes = from(rows.scratch, start);
      suffixes.hi[rows.window - 1] = suffixes.lo[rows.window - 1] =
          0;  // that window is the block itself
      scan_both_ways(from(lanes.sums, start), suffixes, rows.window);
    }
    for (std::size_t i = 0; i < rows.count; i += kLanes) {
      store(from(lanes.sums, 0), i,
            normalized(loose_sum(load(from(lanes.sums, 0), i), load(from(rows.scratch, 0), i))));
    }
  }
}

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
