// Which rows each window has, once the rows are in the order of their groups. From one window to
// the next, neither end falls.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "batch/groups.hpp"

namespace leastwise::detail {

class WindowBounds {
 public:
  // Throws if the window makes no sense, or its times are out of order.
  WindowBounds(const Window& window, std::size_t rows, ParallelFor& runner);

  // The rows that are in some group. They come first, and only they have windows.
  [[nodiscard]] std::size_t size() const { return group_starts_.back(); }
  // About the most rows that a window has.
  [[nodiscard]] std::size_t longest() const { return longest_; }
  [[nodiscard]] std::size_t min_rows() const { return min_rows_; }
  // With fewer rows, usable or not, a window is cut short.
  [[nodiscard]] std::size_t whole_length() const { return whole_length_; }

  void fill(std::size_t first, std::size_t count, std::uint32_t* starts, std::uint32_t* ends) const;

  std::optional<SortedGroups> groups;

 private:
  void find_starts(const Window& window, ParallelFor& runner);

  std::vector<std::size_t> group_starts_;
  std::size_t behind_;
  std::size_t ahead_;
  std::size_t min_rows_;
  std::size_t whole_length_;
  std::size_t longest_ = 1;
  std::vector<std::uint32_t> starts_;  // of windows by time
};

// Successive windows, which are taken a block at a time. The windows of a block all have the last
// row of its first one.
class WindowQueue {
 public:
  WindowQueue(const WindowBounds& bounds, std::size_t first, std::size_t end)
      : bounds_(bounds), first_(first), end_(end) {}

  // The first window that has not been dropped. The others count from it.
  [[nodiscard]] std::size_t first() const { return first_; }
  [[nodiscard]] std::size_t size() const { return end_ - first_; }

  // The end of the block that starts at a window. The bounds up to there are then known.
  std::size_t block_from(std::size_t window);
  void drop(std::size_t count);

  std::vector<std::uint32_t> starts;
  std::vector<std::uint32_t> ends;

 private:
  void reach(std::size_t count);

  const WindowBounds& bounds_;
  std::size_t first_;
  std::size_t end_;
};

}  // namespace leastwise::detail
