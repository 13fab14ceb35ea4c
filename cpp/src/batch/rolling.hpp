// Windows. Rows are never subtracted from a sum, which would stay wrong after an outlier had left.
// The windows are cut into blocks that all have some row, and each is the rows from its start up to
// that one, and those after it. This is the queue of two stacks.
#pragma once

#include <cstddef>
#include <cstdint>

#include "batch/window_bounds.hpp"

namespace leastwise::detail {

// The windows of one block, and which of them are yet to be fitted.
struct PendingBlock {
  [[nodiscard]] std::size_t size() const { return pending.size(); }
  [[nodiscard]] std::size_t length(std::size_t i) const { return ends[i] - starts[i]; }

  std::size_t first;
  const std::uint32_t* starts;
  const std::uint32_t* ends;
  std::span<std::uint8_t> pending;
};

struct Windows {
  void fit_pending(const PendingBlock& block) const;
  void record_value_and_slope(std::size_t row, const Fit& fit) const;

  // Whether a window of so many rows, and so many usable ones, has too few. That is then recorded.
  [[nodiscard]] bool is_short(std::size_t row, std::size_t length, std::size_t usable) const;

  [[nodiscard]] Series rows_between(std::size_t start, std::size_t end) const {
    return whole.slice(start, end - start);
  }
  [[nodiscard]] Series rows_of(const PendingBlock& block) const {
    return rows_between(block.starts[0], block.ends[block.size() - 1]);
  }

  const Series& whole;
  std::span<const View> points;  // where each gives its value and slope
  bool is_at_own_rows;
  const WindowBounds& bounds;
  FitsState& state;
  ParallelFor& runner;
};

// Fits the polynomials or planes of the windows from `first` to before `end`.
void roll_in_lanes(const Windows& windows, std::size_t first, std::size_t end);

// These two fit what they can of a block's pending windows, and clear their marks. `reference` is a
// fit to some of the block's rows, which lends its basis. The second is for constraints and ridge.
void roll_gram(const Windows& windows, const PendingBlock& block, const Fit& reference);
void roll_summaries(const Windows& windows, const PendingBlock& block);

}  // namespace leastwise::detail
