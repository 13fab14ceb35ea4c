// Rows for the linear kernel, which checks them itself and takes a matrix as it lies.
#pragma once

#include <cstddef>
#include <optional>

#include "data/rows.hpp"
#include "kernels/aligned_buffer.hpp"

namespace leastwise::detail {

// The inputs and y of one block after another, in place where they are float64.
class LinearReader {
 public:
  LinearReader(const Rows& rows, std::size_t capacity)
      : rows_(rows),
        width_(rows.x.size()),
        capacity_(capacity),
        is_row_major_(count_row_major(rows.x) == width_ && rows.x[0].step() != 0),
        flat_(is_row_major_ ? std::nullopt : View::flattened(rows.x)),
        columns_(is_row_major_ || flat_ ? 1 : width_) {}

  void read(std::size_t first, bool with_y, LinearRows& block) {
    if (is_row_major_) {
      block.row_stride = rows_.x[0].step();
      columns_[0] = rows_.x[0].doubles() + static_cast<std::ptrdiff_t>(first) * block.row_stride;
    } else if (flat_) {
      block.row_stride = std::ssize(rows_.x);
      columns_[0] = read(*flat_, first * width_, block.rows * width_, 1);
    } else {
      for (std::size_t j = 0; j < width_; ++j)
        columns_[j] = read(rows_.x[j], first, block.rows, j + 1);
    }
    block.columns = columns_.data();
    block.y = with_y ? read(rows_.y, first, block.rows, 0) : nullptr;
  }

 private:
  const double* read(const View& view, std::size_t first, std::size_t count, std::size_t place) {
    if (const double* const values = view.contiguous()) return values + first;
    if (space_.empty()) space_ = AlignedBuffer(capacity_, width_ + 1);
    view.read(first, count, space_.column(place));
    return space_.column(place);
  }

  const Rows& rows_;
  std::size_t width_;
  std::size_t capacity_;
  bool is_row_major_;
  std::optional<View> flat_;  // other numbers that lie row by row
  std::vector<const double*> columns_;
  AlignedBuffer space_;
};

}  // namespace leastwise::detail
