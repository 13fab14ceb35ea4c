// A sample of the distinct values of x, which shows where the data are dense. Each slot keeps the
// value with the least hash that falls to it, so the sample does not depend on the order of the
// rows.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

#include "data/block_reader.hpp"
#include "support/archive.hpp"

namespace leastwise::detail {

// The finaliser of SplitMix64 (Steele, Lea and Flood, 2014).
inline std::uint64_t hash_of(double value, std::uint64_t seed = 0) {
  std::uint64_t bits = std::bit_cast<std::uint64_t>(value + 0.0) + seed + 0x9e3779b97f4a7c15U;
  bits = (bits ^ bits >> 30U) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ bits >> 27U) * 0x94d049bb133111ebU;
  return bits ^ bits >> 31U;
}

class ValueSample {
 public:
  // One that is sent between processes, or kept for a stream, should stay small.
  explicit ValueSample(bool is_small = true) : slots_(is_small ? 64 : 512, kNan) {}

  void add(double value) {
    const std::uint64_t hash = hash_of(value);
    double& slot = slots_[hash % slots_.size()];
    if (std::isnan(slot) || hash < hash_of(slot)) slot = value;
  }

  void add(const Block& block) {
    for (const double value : std::span(block.x[0].values, block.rows)) add(value);
  }

  // `step` is added to the other's values.
  void merge(const ValueSample& other, double step = 0) {
    for (const double value : other.slots_) {
      if (!std::isnan(value)) add(value + step);
    }
  }

  void clear() { std::ranges::fill(slots_, kNan); }

  void serialize(Archive& archive) { archive(std::span(slots_)); }

  [[nodiscard]] std::vector<double> sorted() const {
    std::vector<double> values = slots_;
    std::erase_if(values, [](double value) { return std::isnan(value); });
    std::ranges::sort(values);
    return values;
  }

 private:
  std::vector<double> slots_;
};

}  // namespace leastwise::detail
