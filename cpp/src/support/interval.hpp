#pragma once

#include <algorithm>
#include <vector>

#include "arith/scaling.hpp"
#include "kernels/kernel_table.hpp"
#include "support/archive.hpp"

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

  [[nodiscard]] bool contains(Range other) const { return min <= other.min && other.max <= max; }

  void serialize(Archive& archive) {
    archive(min, max);
    archive.require(*this == Range{} || (min <= max && magnitude() < kInfinity), "a range");
  }

  bool operator==(const Range&) const = default;

  double min = kInfinity;
  double max = -kInfinity;
};

// The range of each input. One input needs no allocation.
class Box {
 public:
  [[nodiscard]] std::size_t size() const { return 1 + others_.size(); }
  void resize(std::size_t inputs) { others_.resize(inputs - 1); }

  Range& operator[](std::size_t input) { return input == 0 ? first_ : others_[input - 1]; }
  const Range& operator[](std::size_t input) const {
    return input == 0 ? first_ : others_[input - 1];
  }

  void serialize(Archive& archive) { archive(first_, others_); }

 private:
  Range first_;
  std::vector<Range> others_;
};

}  // namespace leastwise::detail
