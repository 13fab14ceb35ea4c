#pragma once

#include <algorithm>

#include "kernels/kernel.hpp"
#include "scaling.hpp"

namespace leastwise::detail {

// The least and greatest of some values. It starts empty.
struct Range {
  static Range of(const Extent& extent) { return {extent.min, extent.max}; }

  [[nodiscard]] Range joined(Range other) const {
    return {std::min(min, other.min), std::max(max, other.max)};
  }

  [[nodiscard]] double magnitude() const { return std::max(-min, max); }
  [[nodiscard]] double least_magnitude() const { return std::max({min, -max, 0.0}); }

  // Values of one sign within a factor of two subtract exactly (Sterbenz).
  [[nodiscard]] bool subtracts_exactly() const { return magnitude() / 2 <= least_magnitude(); }

  bool operator==(const Range&) const = default;

  double min = kInfinity;
  double max = -kInfinity;
};

}  // namespace leastwise::detail
