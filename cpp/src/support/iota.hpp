#pragma once

#include <cstddef>
#include <numeric>
#include <vector>

namespace leastwise::detail {

// 0, 1, 2, ...
inline std::vector<std::size_t> iota(std::size_t count) {
  std::vector<std::size_t> places(count);
  std::iota(places.begin(), places.end(), 0);
  return places;
}

}  // namespace leastwise::detail
