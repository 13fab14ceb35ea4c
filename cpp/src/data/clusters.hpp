// The cluster of each row.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "data/rows.hpp"

namespace leastwise::detail {

class Clusters {
 public:
  // Throws for a number that is negative or not whole. A missing one must be in a row that is left
  // out.
  Clusters(const View& numbers, const Rows& rows);

  // Above every number, in all the parts of a relay.
  [[nodiscard]] std::size_t limit() const { return limit_; }

  // Of a row that is not left out.
  [[nodiscard]] std::size_t of(std::size_t source_row) const {
    const std::int32_t number = numbers_[source_row - first_row_];
    if (number < 0) throw_missing(source_row);
    return static_cast<std::size_t>(number);
  }

  [[nodiscard]] View view() const { return numbers_; }

 private:
  [[noreturn]] static void throw_missing(std::size_t row);

  std::vector<std::int32_t> numbers_;
  std::size_t first_row_;
  std::size_t limit_ = 0;
};

}  // namespace leastwise::detail
