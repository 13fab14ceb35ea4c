// Trailing windows. Rows are never subtracted from a sum, which would stay wrong after an outlier
// had left. The series is cut into blocks as long as a window, and each window is a suffix of one
// block and a prefix of the next.
#pragma once

#include <cstddef>
#include <cstdint>

#include "batch/series.hpp"

namespace leastwise::detail {

struct Windows {
  // Fits the windows of one block that are marked, from the one that ends at row `first`.
  void fit_pending(std::size_t first, std::span<std::uint8_t> pending) const;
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

// Fits the polynomials of the windows that end from row `first` to before `end`.
void roll_power_sums(const Windows& windows, std::size_t first, std::size_t end);

// Fits what it can of a block's pending windows, and clears their marks. `reference` is a fit to
// some of the block's rows, which lends its basis.
void roll_gram(const Windows& windows, std::size_t first, std::span<std::uint8_t> pending,
               const Fit& reference);

}  // namespace leastwise::detail
