// The smoothing spline as the mean of an integrated Wiener process (Wahba, 1978; Wecker and Ansley,
// 1983), by one filter from each end. What the rows on one side say of the curve is kept as a level
// at their centroid and a slope, whose errors are independent. In that form every variance is a sum
// of positive terms, and nothing is divided by a gap.
//
// `rate` is the inverse of the strength. T is a double, or a vector with a strength in each lane.
#pragma once

#include "arith/double_double.hpp"

namespace leastwise::detail {

template <class T>
struct Evidence {
  T variance;  // of the level
  T distance;  // from the centroid to the point
  T slope_weight;
  T level;
  T slope;  // in the direction from the rows to the point
};

// The curve at a point, from the evidence of both sides.
template <class T>
struct PointEstimate {
  T value;
  T slope;
  T variance;
  T covariance;
  T slope_variance;
};

inline constexpr Evidence<double> kNoEvidence{1e250, 0, 1e-290, 0, 0};

inline namespace LEASTWISE_ISA {
namespace filter {

// A stiff spline changes each figure a little at each of millions of knots. So the final pass keeps
// them as double-doubles, or their roundings would add up. The changes need only float64.
template <class T>
LEASTWISE_INLINE T leading(T value) {
  return value;
}

LEASTWISE_INLINE double leading(DoubleDouble value) { return value.hi; }

template <class T>
LEASTWISE_INLINE void add(T& value, T change) {
  value += change;
}

LEASTWISE_INLINE void add(DoubleDouble& value, double change) {
  value = fast_two_sum(value.hi, value.lo + change);
}

// Sets value·kept + gain, where `lost` is 1 − kept.
template <class T>
LEASTWISE_INLINE void blend(T& value, T kept, T /*lost*/, T gain) {
  value = mul_add(value, kept, gain);
}

LEASTWISE_INLINE void blend(DoubleDouble& value, double kept, double lost, double gain) {
  if (lost < 0.875) return add(value, mul_add(-value.hi, lost, gain));
  value = {mul_add(value.hi, kept, gain), 0};
}

template <class Kept>
LEASTWISE_INLINE auto leading(const Evidence<Kept>& side) {
  return Evidence<decltype(leading(side.level))>{leading(side.variance), leading(side.distance),
                                                 leading(side.slope_weight), leading(side.level),
                                                 leading(side.slope)};
}

// Moves the point away from the rows.
template <class Kept, class T>
LEASTWISE_INLINE void advance(Evidence<Kept>& side, double gap, T rate) {
  const T noise = gap * rate;
  const T ratio = leading(side.slope_weight) * noise;
  const T kept = 1 / (1 + ratio);
  const T lost = ratio * kept;
  const T reach = leading(side.distance) + gap / 2;
  add(side.variance, mul_add(noise * reach * reach, kept, noise * (gap * gap * (1.0 / 12))));
  add(side.level, leading(side.slope) * reach * lost);
  blend(side.distance, kept, lost, gap / 2 * (1 + kept));
  blend(side.slope_weight, kept, lost, T{});
}

// Adds a row at the point itself.
template <class Kept>
LEASTWISE_INLINE void observe(Evidence<Kept>& side, double weight, double y) {
  const auto [variance, distance, slope_weight, level, slope] = leading(side);
  using T = decltype(leading(side.level));
  const T kept = 1 / (1 + weight * variance);
  const T lost = weight * variance * kept;
  const T lever = weight * distance * kept;
  const T gained = weight * distance * distance * kept;
  const T inverse = 1 / (slope_weight + gained);
  blend(side.slope, slope_weight * inverse, gained * inverse, lever * inverse * (y - level));
  blend(side.level, kept, lost, lost * y);
  blend(side.variance, kept, lost, T{});
  blend(side.distance, kept, lost, T{});
  add(side.slope_weight, gained);
}

template <class T>
LEASTWISE_INLINE PointEstimate<T> combine(const Evidence<T>& left, const Evidence<T>& right) {
  const T link = 1 / (left.variance + right.variance);
  const T left_share = right.variance * link;
  const T right_share = left.variance * link;
  const T span = left.distance + right.distance;
  const T slope_variance = 1 / (left.slope_weight + right.slope_weight + link * span * span);
  const T slope = (left.slope_weight * left.slope - right.slope_weight * right.slope +
                   link * span * (right.level - left.level)) *
                  slope_variance;
  const T from_centroid = left.distance * left_share - right.distance * right_share;
  const T covariance = from_centroid * slope_variance;
  return {left.level * left_share + right.level * right_share + from_centroid * slope, slope,
          min(left.variance, right.variance) * max(left_share, right_share) +
              from_centroid * covariance,
          covariance, slope_variance};
}

}  // namespace filter
}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
