// Power sums of one chunk of rows, in double-double.
//
// Each lane's sum starts from an anchor so large that the sum never leaves the anchor's binade.
// Adding a term then rounds it to a fixed grid, and what was rounded off is recovered in two
// operations where a general sum needs five. The lanes share that grid, so they add up exactly.
#pragma once

#include <type_traits>

#include "kernels/columns.hpp"

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {
namespace power_sums {

// For a sum that stays within ±bound.
template <class T>
LEASTWISE_INLINE T anchor_for(T bound) {
  using Bits =
      std::conditional_t<sizeof(T) == sizeof(double), std::int64_t, decltype(Vec{} < Vec{})>;
  const Bits exponent = __builtin_bit_cast(Bits, max(bound, T{} + 0x1p-1022)) & 0x7ff0000000000000;
  return 6 * __builtin_bit_cast(T, exponent);
}

template <class T>
LEASTWISE_INLINE void set_anchors(T lane_weight, T x_max_abs, T y_max_abs, std::size_t degree,
                                  T* anchors) {
  T bound = lane_weight * (1 + 0x1p-20);
  anchors[3 * degree + 2] = anchor_for(bound * y_max_abs * y_max_abs);
  for (std::size_t j = 0; j <= 2 * degree; ++j, bound *= x_max_abs) {
    anchors[j] = anchor_for(bound);
    if (j <= degree) anchors[2 * degree + 1 + j] = anchor_for(bound * y_max_abs);
  }
}

// Each `add` moves a term's leading part into `sum` and returns the rest.
LEASTWISE_INLINE Vec add(Vec& sum, Vec term) {
  const VecDd next = fast_two_sum(sum, term);
  sum = next.hi;
  return next.lo;
}

LEASTWISE_INLINE Vec add(Vec& sum, VecDd term) { return add(sum, term.hi) + term.lo; }

LEASTWISE_INLINE Vec add(Vec& sum, Vec a, Vec b) {
  if constexpr (kHasFma) {
    const Vec before = sum;
    sum = mul_add(a, b, before);
    return mul_add(a, b, before - sum);
  } else {
    return add(sum, two_prod(a, b));
  }
}

LEASTWISE_INLINE Vec add(Vec& sum, VecDd a, Vec b) { return mul_add(a.lo, b, add(sum, a.hi, b)); }

// Adds terms[u], or the products of their factors, to an anchored sum.
template <std::size_t kVectors, class... Factor>
LEASTWISE_INLINE void add_all(VecDd& total, const Factor (&... factors)[kVectors]) {
  Vec sum = total.hi;
  Vec rest = add(sum, factors[0]...);
  for (std::size_t u = 1; u < kVectors; ++u) rest += add(sum, factors[u]...);
  total = {sum, total.lo + rest};
}

// Adds kVectors vectors of rows. `power` holds their weights, unless kPlain promises that all are
// one.
// Without kPowers, the sums that do not involve y are left alone.
template <bool kPlain, bool kPowers = true, std::size_t kVectors>
LEASTWISE_INLINE void add_terms(const VecDd (&t)[kVectors], const Vec (&y)[kVectors],
                                VecDd (&power)[kVectors], std::size_t degree,
                                VecDd* __restrict powers) {
  VecDd* const products = powers + 2 * degree + 1;
  VecDd& squares = products[degree + 1];
  if constexpr (kPlain) {
    if constexpr (kPowers) powers[0].hi += static_cast<double>(kVectors);
    add_all(products[0], y);
    add_all(squares, y, y);
    for (std::size_t u = 0; u < kVectors; ++u) power[u] = t[u];
  } else {
    VecDd weighted_y[kVectors];
    for (std::size_t u = 0; u < kVectors; ++u) weighted_y[u] = power[u] * y[u];
    add_all(powers[0], power);
    add_all(products[0], weighted_y);
    add_all(squares, weighted_y, y);
    for (std::size_t u = 0; u < kVectors; ++u) power[u] = power[u] * t[u];
  }
  if (degree == 0) return;
  std::size_t j = 1;
  for (; j <= degree; ++j) {
    if constexpr (kPowers) add_all(powers[j], power);
    add_all(products[j], power, y);
    if (!kPowers && j == degree) return;
    for (std::size_t u = 0; u < kVectors; ++u) power[u] = power[u] * t[u];
  }
  for (; j < 2 * degree; ++j) {
    add_all(powers[j], power);
    for (std::size_t u = 0; u < kVectors; ++u) power[u] = power[u] * t[u];
  }
  add_all(powers[j], power);
}

// kWhole promises that all the rows exist. The others get values of zero.
template <bool kPlain, bool kWhole, std::size_t kVectors>
LEASTWISE_INLINE void add_rows(const SumsChunk& chunk, std::size_t first, std::size_t degree,
                               VecDd* __restrict sums) {
  VecDd t[kVectors];
  VecDd weight[kVectors];
  Vec y[kVectors];
  for (std::size_t u = 0; u < kVectors; ++u) {
    const std::size_t i = first + u * kLanes;
    const auto read = [&](const double* values, const AffineMap& window) {
      if (kWhole || i + kLanes <= chunk.rows) return load(values + i) * window.scale;
      return row_mask(i, chunk.rows) > 0 ? load(values, i, chunk.rows) * window.scale
                                         : splat(window.centre);
    };
    t[u] = fast_two_sum(splat(-chunk.x_map.centre), read(chunk.x, chunk.x_map));
    y[u] = read(chunk.y, chunk.y_map) - chunk.y_map.centre;
    if constexpr (!kPlain) weight[u] = load(chunk.weights, i, chunk.rows);
    if constexpr (kPlain && !kWhole) sums[0].hi += row_mask(i, chunk.rows) - 1;
  }
  add_terms<kPlain>(t, y, weight, degree, sums);
}

// A lane's rest grows by up to half a grid step per row, and is rounded once per step. The low part
// of t^j grows with j, and is rounded twice per power.
LEASTWISE_INLINE double error_bound(std::size_t degree, std::size_t rows, std::size_t steps,
                                    double lane_weight, double total_weight) {
  const auto top = static_cast<double>(2 * degree + 2);
  const double rests =
      lane_weight * static_cast<double>(rows) * (2 * static_cast<double>(steps) + 24 + top);
  return kDdRoundoff * (rests + 2 * top * top * total_weight);
}

// The next chunk usually follows this one, and is fetched while this one is summed.
LEASTWISE_INLINE void prefetch_step(const double* values, std::size_t first) {
  for (std::size_t i = 0; i < kStepRows; i += 8)
    prefetch(values, static_cast<std::ptrdiff_t>(first + i));
}

}  // namespace power_sums

inline double add_power_sums(const SumsChunk& rows, std::size_t degree, DoubleDouble* sums) {
  using namespace power_sums;
  const SumsChunk chunk = rows;  // a local copy cannot alias the sums
  const std::size_t count = 3 * degree + 3;
  const std::size_t steps = round_up(chunk.rows, kStepRows) / kStepRows;

  // An anchor must hold one lane, and its grid must hold the sum of all lanes.
  const double full_lane = static_cast<double>(steps * kUnroll) * chunk.max_weight;
  const double lane_weight = max(min(full_lane, chunk.total_weight), chunk.total_weight / 4);
  double anchors[3 * kMaxSumsDegree + 3];
  set_anchors(lane_weight, chunk.x_map.max_abs, chunk.y_map.max_abs, degree, anchors);
  VecDd lanes[3 * kMaxSumsDegree + 3];
  for (std::size_t j = 0; j < count; ++j) lanes[j] = splat(to_dd(anchors[j]));

  for (std::size_t i = 0; i < chunk.rows; i += kStepRows) {
    prefetch_step(chunk.x, i + chunk.rows);
    prefetch_step(chunk.y, i + chunk.rows);
    if (chunk.weights.hi != nullptr) prefetch_step(chunk.weights.hi, i + chunk.rows);
    const std::size_t left = chunk.rows - i;
    if (chunk.weights.hi != nullptr) {
      add_rows<false, false, kUnroll>(chunk, i, degree, lanes);
    } else if (left >= kStepRows) {
      add_rows<true, true, kUnroll>(chunk, i, degree, lanes);
    } else if (left > kLanes) {
      add_rows<true, false, kUnroll>(chunk, i, degree, lanes);
    } else {
      add_rows<true, false, 1>(chunk, i, degree, lanes);
    }
  }

  // The lanes of kLanes sums at a time.
  for (std::size_t first = 0; first < count; first += kLanes) {
    Vec leading[kLanes];
    Vec rests[kLanes];
    for (std::size_t k = 0; k < kLanes; ++k) {
      const std::size_t j = first + k < count ? first + k : first;
      leading[k] = lanes[j].hi - anchors[j];
      rests[k] = lanes[j].lo;
    }
    add_to_dds(sums + first, count - first, {lane_sums(leading), lane_sums(rests)});
  }

  return error_bound(degree, chunk.rows, steps, lane_weight, chunk.total_weight);
}

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
