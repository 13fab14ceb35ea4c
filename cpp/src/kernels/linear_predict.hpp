// The values of a linear model, by the anchored sums of power_sums.hpp, in one read of the rows.
#pragma once

#include "kernels/power_sums.hpp"

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {

class LinearSums {
 public:
  LEASTWISE_INLINE LinearSums(const LinearRows& rows, double* out)
      : rows_(rows), out_(out), anchor_(power_sums::anchor_for(rows.bound)) {}

  LEASTWISE_INLINE LinearExtremes of_columns() {
    std::size_t first = 0;
    for (; first + kStepRows <= rows_.rows; first += kStepRows) add_columns<kUnroll, true>(first);
    for (; first < rows_.rows; first += kLanes) add_columns<1, false>(first);
    return extremes();
  }

  // After the whole groups of kLanes inputs, at most kRest are left.
  template <std::size_t kRest>
  LEASTWISE_INLINE LinearExtremes of_rows() {
    std::size_t first = 0;
    for (; first + 2 * kLanes <= rows_.rows; first += 2 * kLanes) add_rows<2, kRest>(first, kLanes);
    for (; first < rows_.rows; first += kLanes) add_rows<1, kRest>(first, rows_.rows - first);
    return extremes();
  }

 private:
  struct Total {
    LEASTWISE_INLINE void add(const LinearInput& input, Vec value, bool takes_farthest) {
      rest +=
          mul_add(value, splat(input.coef.lo), power_sums::add(sum, value, splat(input.coef.hi)));
      const Vec offset = mul_add(value, splat(input.scale), splat(input.shift));
      if (takes_farthest) {
        distance = max(offset * offset, distance);
      } else {
        distance = mul_add(offset, offset, distance);
      }
    }

    Vec sum;
    Vec rest;
    Vec distance;
  };

  [[nodiscard]] LEASTWISE_INLINE Total start() const {
    const DoubleDouble sum = fast_two_sum(anchor_, rows_.constant.hi);
    return {splat(sum.hi), splat(sum.lo + rows_.constant.lo), Vec{}};
  }

  // Lanes past the last row repeat the first.
  template <bool kWhole>
  LEASTWISE_INLINE Vec read(const double* column, std::size_t i) const {
    return kWhole ? load(column + i) : load(column, i, rows_.rows, column[i]);
  }

  template <bool kWhole>
  LEASTWISE_INLINE void finish(const Total& total, std::size_t i) {
    VecDd value{total.sum - anchor_, total.rest};
    if (rows_.y != nullptr) {
      const Vec y = read<kWhole>(rows_.y, i);
      largest_y_ = max(abs(y), largest_y_);
      const VecDd sum = two_sum(value.hi, y);
      value = {sum.hi, sum.lo + value.lo};
    }
    const Vec result = value.hi + value.lo;
    kWhole ? store(out_ + i, result) : store(out_, i, rows_.rows, result);
    total_ += result;
    least_ = min(abs(result), least_);
    if (rows_.distances != nullptr) store(rows_.distances + i, total.distance);
    distance_ = max(total.distance, distance_);
  }

  template <std::size_t kVectors, bool kWhole>
  LEASTWISE_INLINE void add_columns(std::size_t first) {
    Total totals[kVectors];
    for (Total& total : totals) total = start();
    for (std::size_t j = 0; j < rows_.width; ++j) {
      for (std::size_t u = 0; u < kVectors; ++u) {
        if (u * kLanes % 8 == 0) prefetch(rows_.columns[j] + first + u * kLanes, 128);
        totals[u].add(rows_.inputs[j], read<kWhole>(rows_.columns[j], first + u * kLanes),
                      rows_.distances != nullptr);
      }
    }
    for (std::size_t u = 0; u < kVectors; ++u) finish<kWhole>(totals[u], first + u * kLanes);
  }

  template <std::size_t kVectors, std::size_t kWidth>
  LEASTWISE_INLINE void add_group(Total* totals, std::size_t first, std::size_t count,
                                  std::size_t column, std::size_t width) const {
    Vec squares[kVectors][kLanes];
    for (std::size_t u = 0; u < kVectors; ++u) {
      const auto row = static_cast<std::ptrdiff_t>(first + u * kLanes);
      load_columns(rows_.columns[0] + row * rows_.row_stride + column, rows_.row_stride, count,
                   width, lookahead_, squares[u]);
    }
#pragma GCC unroll 8
    for (std::size_t k = 0; k < kWidth; ++k) {
      for (std::size_t u = 0; k < width && u < kVectors; ++u)
        totals[u].add(rows_.inputs[column + k], squares[u][k], rows_.distances != nullptr);
    }
  }

  template <std::size_t kVectors, std::size_t kRest>
  LEASTWISE_INLINE void add_rows(std::size_t first, std::size_t count) {
    Total totals[kVectors];
    for (Total& total : totals) total = start();
    std::size_t j = 0;
    for (; j + kLanes <= rows_.width; j += kLanes)
      add_group<kVectors, kLanes>(totals, first, count, j, kLanes);
    if (const std::size_t rest = rows_.width % kLanes; rest > 0)
      add_group<kVectors, kRest>(totals, first, count, j, rest);
    for (std::size_t u = 0; u < kVectors; ++u)
      finish<(kVectors > 1)>(totals[u], first + u * kLanes);
  }

  [[nodiscard]] LEASTWISE_INLINE LinearExtremes extremes() const {
    return {lane_max(distance_), lane_min(least_), lane_max(largest_y_),
            __builtin_isnan(lane_sum(total_)) != 0};
  }

  const LinearRows rows_;  // a copy cannot alias the output
  double* out_;
  double anchor_;
  std::ptrdiff_t lookahead_ =
      static_cast<std::ptrdiff_t>(2 * kLanes + 512 / rows_.width) * rows_.row_stride;
  Vec distance_{};
  Vec total_{};
  Vec least_ = splat(kInfinity);
  Vec largest_y_{};
};

inline LinearExtremes add_linear(const LinearRows& rows, double* out) {
  if (rows.row_stride == 0) return LinearSums(rows, out).of_columns();
  if (rows.width % kLanes <= 2) return LinearSums(rows, out).of_rows<2>();
  return LinearSums(rows, out).of_rows<kLanes>();
}

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
