// Brings the rows of each group together, in their order, by a counting sort.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "batch/series.hpp"

namespace leastwise::detail {

class SortedGroups {
 public:
  SortedGroups(const View& groups, std::size_t count, ParallelFor& runner);

  // Points the columns at copies that this holds, unless they are in order already.
  void arrange(std::span<View* const> columns, ParallelFor& runner);
  void arrange(Series& rows, ParallelFor& runner);

  // Where each row goes. Null if they all stay.
  [[nodiscard]] const std::shared_ptr<const LargeArray<std::uint32_t>>& places() const {
    return places_;
  }

  // Where each group starts, and the last one ends. The rows of no group follow.
  [[nodiscard]] std::span<const std::size_t> starts() const { return starts_; }

 private:
  std::vector<std::size_t> starts_;
  std::shared_ptr<const LargeArray<std::uint32_t>> places_;
  std::vector<LargeArray<std::byte>> copies_;
};

// Throws unless there is a label for each row, and both fit in 32 bits.
void check_groups(const View& groups, std::size_t count, std::size_t rows);

}  // namespace leastwise::detail
