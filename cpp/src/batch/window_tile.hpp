// The rows of some successive windows, as the kernels take them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "batch/series.hpp"
#include "summaries/power_sums.hpp"

namespace leastwise::detail {

// Blocks count their rows from the tile's first. Everything else here counts from the series'.
class WindowTile {
 public:
  WindowTile(const Series& whole, const FitSpec& spec, std::size_t sums)
      : whole_(whole), spec_(spec), inputs_(whole.x.size()), sums_(sums) {}

  // A single input gets its origin from the last row before `pivot_end` that has a value.
  void read(std::size_t start, std::size_t end, std::size_t pivot_end);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] WindowRows rows() const;
  // Among the partial sums.
  [[nodiscard]] std::uint32_t zero_place() const {
    return static_cast<std::uint32_t>(2 * capacity_);
  }

  void choose_scalings(WindowBlock& block) const;
  // For each of a block's windows, whether any y differs from the centre's.
  void mark_varying_y(const WindowBlock& block, const std::uint32_t* starts,
                      const std::uint32_t* ends, std::size_t count, double* out) const;
  void count_usable(const std::uint32_t* starts, const std::uint32_t* ends, std::size_t count,
                    double* out) const;
  [[nodiscard]] bool has_same_x(std::size_t row, std::size_t other) const {
    return column(0)[row - start_] == column(0)[other - start_];
  }

  Axis axis;
  double weight_scale = 1;
  Rounded rounded;

 private:
  // The inputs, y, and the two parts of the weights.
  [[nodiscard]] double* column(std::size_t k) const { return values_.column(k); }
  [[nodiscard]] bool is_usable(std::size_t i) const {
    return is_gapless_ || column(inputs_ + 1)[i] > 0;
  }
  void make_room();
  void read_weights();

  const Series& whole_;
  const FitSpec& spec_;
  std::size_t inputs_;
  std::size_t sums_;
  std::size_t start_ = 0;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
  bool is_gapless_ = false;
  AlignedBuffer values_;
  AlignedBuffer partial_;
  std::vector<std::uint32_t> usable_before_;
};

}  // namespace leastwise::detail
