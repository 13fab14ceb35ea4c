// Rows of a design in which only a few runs of four adjacent terms are nonzero, as those of cubic
// splines and categories are.
#pragma once

#include "kernels/columns.hpp"

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {
namespace runs {

using ShortDd = DoubleWord<ShortVec>;

LEASTWISE_INLINE ShortDd load(const double* hi, const double* lo) {
  ShortDd value;
  std::memcpy(&value.hi, hi, sizeof value.hi);
  std::memcpy(&value.lo, lo, sizeof value.lo);
  return value;
}

LEASTWISE_INLINE void store(double* hi, double* lo, ShortDd value) {
  std::memcpy(hi, &value.hi, sizeof value.hi);
  std::memcpy(lo, &value.lo, sizeof value.lo);
}

LEASTWISE_INLINE ShortDd load(const Run& run, std::size_t k) {
  return load(run.hi + k, run.lo + k);
}

LEASTWISE_INLINE ShortDd splat(DoubleDouble value) {
  return {value.hi - ShortVec{}, value.lo - ShortVec{}};
}

}  // namespace runs

inline void cubic_runs(const CubicCell* table, const std::uint32_t* cells, const double* x,
                       double x_scale, std::size_t rows, Run* out) {
  for (std::size_t i = 0; i < rows; ++i) {
    const CubicCell& cell = table[cells[i]];
    const runs::ShortDd offset = runs::splat(two_sum(x[i] * x_scale, -cell.start));
    for (std::size_t k = 0; k < kRunLength; k += kShortLanes) {
      runs::ShortDd value = runs::load(cell.powers[3], k);
      for (std::size_t power = 3; power-- > 0;)
        value = sloppy_mul_add(value, offset, runs::load(cell.powers[power], k));
      runs::store(out[i].hi + k, out[i].lo + k, normalized(value));
    }
  }
}

inline void scale_runs(const Run* values, const Run* factors, std::size_t lane, std::size_t rows,
                       Run* out) {
  for (std::size_t i = 0; i < rows; ++i) {
    const runs::ShortDd factor = runs::splat({factors[i].hi[lane], factors[i].lo[lane]});
    for (std::size_t k = 0; k < kRunLength; k += kShortLanes)
      runs::store(out[i].hi + k, out[i].lo + k, runs::load(values[i], k) * factor);
  }
}

inline void add_run_products(const SparseTile& given, DdMatrixView sums) {
  const SparseTile tile = given;  // a local copy cannot alias the sums
  for (std::size_t i = 0; i < tile.rows; ++i) {
    const Weights& w = tile.weights;
    for (std::size_t a = 0; a < tile.slots; ++a) {
      const RunColumn left = tile.columns[a];
      Run own = left.runs[i];
      for (std::size_t k = 0; w.hi != nullptr && k < kRunLength; k += kShortLanes) {
        const DoubleDouble weight{w.hi[i], w.lo == nullptr ? 0 : w.lo[i]};
        runs::store(own.hi + k, own.lo + k,
                    runs::load(own, k) * runs::splat(scaled(weight, w.scale)));
      }
      for (std::size_t b = a; b < tile.slots; ++b) {
        const RunColumn right = tile.columns[b];
        for (std::size_t k = 0; k < kRunLength; k += kShortLanes) {
          const runs::ShortDd values = runs::load(right.runs[i], k);
          std::size_t at = left.starts[i] * sums.stride + right.starts[i] + k;
          for (std::size_t j = 0; j < left.length; ++j, at += sums.stride) {
            const runs::ShortDd sum = sloppy_mul_add(values, runs::splat({own.hi[j], own.lo[j]}),
                                                     runs::load(sums.hi + at, sums.lo + at));
            runs::store(sums.hi + at, sums.lo + at, fast_two_sum(sum.hi, sum.lo));
          }
        }
      }
    }
  }
}

inline void held_out_of_runs(const SparseTile& tile, const StrengthTables& fits, double* scores) {
  constexpr std::size_t kVectors = kStrengthLanes / kLanes;
  for (std::size_t i = 0; i < tile.rows; ++i) {
    Vec residuals[kVectors] = {};
    Vec leverages[kVectors] = {};
    for (std::size_t a = 0; a < tile.slots; ++a) {
      const RunColumn left = tile.columns[a];
      for (std::size_t j = 0; j < left.length; ++j) {
        const std::size_t term = left.starts[i] + j;
        const double value = left.runs[i].hi[j];
        for (std::size_t v = 0; v < kVectors; ++v) {
          residuals[v] = mul_add(splat(value), load(fits.coef + term * kStrengthLanes + v * kLanes),
                                 residuals[v]);
        }
        for (std::size_t b = a; b < tile.slots; ++b) {
          const RunColumn right = tile.columns[b];
          const std::uint32_t* const places = fits.places + term * fits.stride + right.starts[i];
          for (std::size_t k = b == a ? j : 0; k < right.length; ++k) {
            const Vec product = splat(value * right.runs[i].hi[k]);
            const double* const entry = fits.covariances + places[k] * kStrengthLanes;
            for (std::size_t v = 0; v < kVectors; ++v)
              leverages[v] = mul_add(product, load(entry + v * kLanes), leverages[v]);
          }
        }
      }
    }
    const double weight = tile.weights.hi == nullptr ? 1 : tile.weights.hi[i] * tile.weights.scale;
    for (std::size_t v = 0; v < kVectors; ++v) {
      const Vec rest = 1 - weight * leverages[v];
      const Vec error = rest > 1e-9 ? residuals[v] / rest : splat(kInfinity);
      store(scores + v * kLanes, load(scores + v * kLanes) + weight * error * error);
    }
  }
}

namespace runs {

// Swaps the odd lanes of one vector with the even ones of the other. That parts pairs into their
// halves, out of order but without crossing a register, and also puts them together again.
template <std::size_t... kLane>
LEASTWISE_INLINE VecDd exchanged(VecDd pairs, std::index_sequence<kLane...> /*lanes*/) {
  return {__builtin_shufflevector(pairs.hi, pairs.lo, (kLane / 2 * 2 + kLane % 2 * kLanes)...),
          __builtin_shufflevector(pairs.hi, pairs.lo, (kLane / 2 * 2 + 1 + kLane % 2 * kLanes)...)};
}

}  // namespace runs

inline void add_multiple_dds(const DoubleDouble* values, DoubleDouble factor, std::size_t count,
                             DoubleDouble* sums) {
  const auto halves = [](const DoubleDouble* pairs) {
    return runs::exchanged({load(&pairs->hi), load(&pairs[kLanes / 2].hi)}, kEachLane);
  };
  const VecDd negated = splat(-factor);
  std::size_t k = 0;
  for (; k + kLanes <= count; k += kLanes) {
    const VecDd pairs =
        runs::exchanged(fnma(halves(sums + k), halves(values + k), negated), kEachLane);
    store(&sums[k].hi, pairs.hi);
    store(&sums[k + kLanes / 2].hi, pairs.lo);
  }
  for (; k < count; ++k) sums[k] = fnma(sums[k], values[k], -factor);
}

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
