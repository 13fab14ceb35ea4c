// Brings the rows of each group together, in their order, by a counting sort.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "batch/series.hpp"

namespace leastwise::detail {

class SortedGroups {
 public:
  // Points the columns of `rows` at copies that this holds, unless they are in order already.
  SortedGroups(Series& rows, const View& groups, std::size_t count, ParallelFor& runner);

  // Where each group starts, and the last one ends. The rows of no group follow.
  [[nodiscard]] std::span<const std::size_t> starts() const { return starts_; }

 private:
  std::vector<std::size_t> starts_;
  std::vector<LargeArray<std::byte>> copies_;
};

}  // namespace leastwise::detail
