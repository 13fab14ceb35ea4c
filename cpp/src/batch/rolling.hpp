// Trailing windows. Rows are never subtracted from a sum, which would stay wrong after an outlier
// had left. The series is cut into blocks as long as a window, and each window is a suffix of one
// block and a prefix of the next.
#pragma once

#include <cstddef>

#include "batch/series.hpp"

namespace leastwise::detail {

struct Windows {
  // The window that ends at a row, by an ordinary fit.
  void fit_alone(std::size_t row) const;
  void record_value_and_slope(std::size_t row, const Fit& fit) const;

  // The rows of all the windows from `first` to before `end`.
  [[nodiscard]] Series rows_of(std::size_t first, std::size_t end) const {
    return whole.slice(first + 1 - length, end - first + length - 1);
  }

  const Series& whole;
  std::span<const View> points;  // where each gives its value and slope
  bool is_at_own_rows;
  std::size_t length;
  FitsState& state;
  ParallelFor& runner;
};

// Each fits the windows that end from row `first` to before `end`. The first is for polynomials.
void roll_power_sums(const Windows& windows, std::size_t first, std::size_t end);
void roll_gram(const Windows& windows, std::size_t first, std::size_t end);

}  // namespace leastwise::detail
