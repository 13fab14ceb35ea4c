// Uninitialised working space for kernels.
#pragma once

#include <cstddef>
#include <memory>
#include <new>

#include "kernels/kernel_table.hpp"

namespace leastwise::detail {

// Columns that start on cache lines and are padded to whole kernel steps. The alignment also fixes
// the order in which Eigen sums, which would otherwise vary with the address.
class AlignedBuffer {
 public:
  AlignedBuffer() = default;

  AlignedBuffer(std::size_t rows, std::size_t columns)
      // The extra line keeps columns from competing for the same cache sets.
      : stride_(round_up(rows, kRowPadding) + kLineDoubles),
        storage_(new double[stride_ * columns + kLineDoubles]) {
    void* start = storage_.get();
    std::size_t space = kLineDoubles * sizeof(double);
    data_ = static_cast<double*>(std::align(kLineDoubles * sizeof(double), 0, start, space));
  }

  [[nodiscard]] bool empty() const { return data_ == nullptr; }
  [[nodiscard]] std::size_t stride() const { return stride_; }
  [[nodiscard]] double* column(std::size_t index) const { return data_ + index * stride_; }

  // Columns `index` and `index + 1` as the two halves of double-double values.
  [[nodiscard]] DdMatrixView dd_at(std::size_t index) const {
    return {column(index), column(index + 1), stride_};
  }

 private:
  static constexpr std::size_t kLineDoubles = 8;

  std::size_t stride_ = 0;
  std::unique_ptr<double[]> storage_;
  double* data_ = nullptr;
};

}  // namespace leastwise::detail
