// The sums of windows. Each is the sum from its first row to a split, plus that from the split to
// its last, so no row is ever subtracted.
#pragma once

#include "kernels/batch_sums.hpp"

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {
namespace windows {

// Each row's own terms. kPlain promises that every weight is one, and leaves their sum out.
template <bool kPlain>
LEASTWISE_INLINE void write_terms(const WindowRows& rows, const WindowBlock& block,
                                  const FitBatch& lanes, std::size_t first, std::size_t end,
                                  std::size_t shift) {
  const std::size_t degree = lanes.degree;
  const bool is_plane = lanes.axes != nullptr;
  for (std::size_t i = first; i < end; i += kLanes) {
    const auto keep = [&](std::size_t sum, VecDd value) {
      store(rows.partial.hi + sum * rows.partial.stride + shift + i, value.hi);
      store(rows.partial.lo + sum * rows.partial.stride + shift + i, value.lo);
    };
    const VecDd weight = kPlain ? splat(to_dd(1)) : VecDd{load(rows.w_hi + i), load(rows.w_lo + i)};
    const auto centred = [&](std::size_t column) {
      const Vec value =
          load(rows.values.hi + column * rows.values.stride + i) * block.scales[column];
      const Vec centre = splat(block.centres[column]);
      return two_sum(kPlain ? value : weight.hi > 0 ? value : centre, -centre);
    };
    if (!kPlain) keep(0, weight);
    VecDd y = centred(is_plane ? degree : 1);
    if (is_plane) {
      VecDd terms[kMaxLaneDegree + 2];
      for (std::size_t j = 1; j <= degree; ++j) terms[j] = centred(j - 1);
      if (lanes.reference.hi != nullptr) {
        VecDd curve = splat(block.reference[0]);
        for (std::size_t j = 1; j <= degree; ++j)
          curve = sloppy_mul_add(terms[j], splat(block.reference[j]), curve);
        y = normalized(sloppy_add(y, -curve));
      }
      terms[degree + 1] = y;
      for (std::size_t j = 1, sum = 1; j <= degree + 1; ++j) {
        const VecDd weighted = kPlain ? terms[j] : weight * terms[j];
        keep(sum++, weighted);
        for (std::size_t k = 1; k <= j; ++k) keep(sum++, weighted * terms[k]);
      }
      continue;
    }
    const VecDd t = centred(0);
    if (lanes.reference.hi != nullptr) {
      VecDd curve{};
      for (std::size_t j = degree + 1; j-- > 0;)
        curve = sloppy_mul_add(curve, t, splat(block.reference[j]));
      y = normalized(sloppy_add(y, -curve));
    }
    const VecDd weighted_y = kPlain ? y : weight * y;
    keep(2 * degree + 1, weighted_y);
    keep(3 * degree + 2, weighted_y * y);
    VecDd power = weight;
    for (std::size_t j = 1; j <= 2 * degree; ++j) {
      power = kPlain && j == 1 ? t : power * t;
      keep(j, power);
      if (j <= degree) keep(2 * degree + 1 + j, power * y);
    }
  }
}

// Turns terms into their running sums, forward from one place and backward from another, side by
// side as far as both go.
LEASTWISE_INLINE void scan_both_ways(double* hi, double* lo, std::size_t forward, std::size_t ahead,
                                     std::size_t backward, std::size_t behind) {
  using Both = double __attribute__((vector_size(2 * sizeof(double))));
  constexpr std::size_t kLooseRows = 32;
  DoubleWord<Both> sums{};
  const std::size_t shared = min(ahead, behind);
  for (std::size_t done = 0; done < shared; done += kLooseRows) {
    for (const std::size_t stop = forward + min(kLooseRows, shared - done); forward < stop;
         ++forward) {
      --backward;
      sums = sloppy_add(sums, {Both{hi[forward], hi[backward]}, Both{lo[forward], lo[backward]}});
      hi[forward] = sums.hi[0];
      lo[forward] = sums.lo[0];
      hi[backward] = sums.hi[1];
      lo[backward] = sums.lo[1];
    }
    sums = normalized(sums);
  }
  const bool is_forward = ahead > behind;
  DoubleDouble sum =
      is_forward ? DoubleDouble{sums.hi[0], sums.lo[0]} : DoubleDouble{sums.hi[1], sums.lo[1]};
  for (std::size_t done = shared; done < max(ahead, behind); ++done) {
    const std::size_t at = is_forward ? forward++ : --backward;
    sum = sloppy_add(sum, {hi[at], lo[at]});
    if (done % kLooseRows == 0) sum = normalized(sum);
    hi[at] = sum.hi;
    lo[at] = sum.lo;
  }
}

template <bool kPlain>
void sum_block(const WindowRows rows, const WindowBlock& block, const FitBatch lanes) {
  write_terms<kPlain>(rows, block, lanes, block.start, block.split, 0);
  write_terms<kPlain>(rows, block, lanes, block.split, block.end, rows.forward);
  for (std::size_t j = kPlain ? 1 : 0; j < count_sums(lanes); ++j) {
    scan_both_ways(rows.partial.hi + j * rows.partial.stride,
                   rows.partial.lo + j * rows.partial.stride, rows.forward + block.split,
                   block.end - block.split, block.split, block.split - block.start);
  }
}

template <std::size_t... kLane>
LEASTWISE_INLINE Vec gathered(const double* values, const std::uint32_t* places,
                              std::index_sequence<kLane...> /*lanes*/) {
  return Vec{values[places[kLane]]...};
}

template <std::size_t... kLane>
LEASTWISE_INLINE bool are_adjacent(const std::uint32_t* places,
                                   std::index_sequence<kLane...> /*lanes*/) {
  return (((places[kLane] - places[0]) ^ kLane) | ...) == 0;
}

}  // namespace windows

inline void partial_sums(const WindowRows& rows, const WindowBlock& block, const FitBatch& lanes) {
  (rows.w_hi == nullptr ? windows::sum_block<true> : windows::sum_block<false>)(rows, block, lanes);
}

inline void window_sums(const WindowRows& rows, const std::uint32_t* firsts,
                        const std::uint32_t* seconds, std::size_t count, const FitBatch& given) {
  const FitBatch lanes = given;  // local copies cannot alias the sums
  const DdMatrixView partial = rows.partial;
  const std::size_t least = rows.w_hi == nullptr ? 1 : 0;
  for (std::size_t i = 0; i < count; i += kLanes) {
    if (least == 1) store(lanes.sums, i, {load(field(lanes, FitBatch::kRows, i)), Vec{}});
    const auto add_each = [&](const auto& read) __attribute__((always_inline)) {
      for (std::size_t j = least; j < count_sums(lanes); ++j) {
        const double* const hi = partial.hi + j * partial.stride;
        const double* const lo = partial.lo + j * partial.stride;
        const VecDd sum =
            normalized(sloppy_add(VecDd{read(hi, firsts + i), read(lo, firsts + i)},
                                  VecDd{read(hi, seconds + i), read(lo, seconds + i)}));
        store(lanes.sums.hi + j * lanes.sums.stride + i, sum.hi);
        store(lanes.sums.lo + j * lanes.sums.stride + i, sum.lo);
      }
    };
    if (windows::are_adjacent(firsts + i, kEachLane) &&
        windows::are_adjacent(seconds + i, kEachLane)) {
      add_each(
          [](const double* values, const std::uint32_t* places) { return load(values + *places); });
    } else {
      add_each([](const double* values, const std::uint32_t* places) {
        return windows::gathered(values, places, kEachLane);
      });
    }
  }
}

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
