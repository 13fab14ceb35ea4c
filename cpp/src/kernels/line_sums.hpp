// The sums of a line for each group, from rows in any order.
#pragma once

#include "kernels/sparse_rows.hpp"

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {
namespace lines {

// The lanes from k on, of four values.
template <class Short = ShortVec>
LEASTWISE_INLINE Short part_of(std::size_t k, double a, double b, double c, double d) {
  if constexpr (sizeof(Short) == 4 * sizeof(double)) {
    return Short{a, b, c, d};
  } else {
    return k == 0 ? Short{a, b} : Short{c, d};
  }
}

}  // namespace lines

inline void add_line_sums(const GroupedRows& given, LineSums* table) {
  constexpr std::size_t kRowsAhead = 24;
  const GroupedRows rows = given;  // a local copy cannot alias the table
  const auto entry = [&](std::size_t i) {
    const double group = rows.groups[i];
    return table + static_cast<std::int64_t>(group >= 0 && group < rows.count ? group : rows.count);
  };
  for (std::size_t i = 0; i < rows.rows; ++i) {
    const LineSums* const ahead = entry(min(i + kRowsAhead, rows.rows - 1));
    __builtin_prefetch(&ahead->sums, 1);
    __builtin_prefetch(&ahead->extremes, 1);
    LineSums& own = *entry(i);
    const double x = rows.x[i];
    const double y = rows.y[i];
    if (__builtin_isunordered(x, y) != 0) {
      ++own.missing;
      continue;
    }
    const double t = x - rows.x_centre;
    const double v = y - rows.y_centre;
    for (std::size_t k = 0; k < kRunLength; k += kShortLanes) {
      runs::store(own.sums.hi + k, own.sums.lo + k,
                  runs::load(own.sums, k) +
                      two_prod(lines::part_of(k, t, t, v, t), lines::part_of(k, 1, t, 1, v)));
      ShortVec least;
      std::memcpy(&least, own.extremes + k, sizeof least);
      least = min(least, lines::part_of(k, x, x, y, y) * lines::part_of(k, 1, -1, 1, -1));
      std::memcpy(own.extremes + k, &least, sizeof least);
    }
    own.y_squares = own.y_squares + two_prod(v, v);
    ++own.rows;
  }
}

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
