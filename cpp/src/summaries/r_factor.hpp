// The summary that QR keeps: the triangle R of √W·[A | extra columns], one for each cell.
#pragma once

#include <cstddef>
#include <vector>

#include "bases/basis.hpp"
#include "kernels/aligned_buffer.hpp"
#include "summaries/inverse_r.hpp"

namespace leastwise::detail {

class RFactor {
 public:
  // `capacity` is the most rows in a block.
  RFactor(const Layout& layout, std::size_t extra_columns, std::size_t capacity);

  // Fill these with a block of one cell's rows, then call `update`.
  [[nodiscard]] double* block_column(std::size_t j) const { return block_.column(j) + kHeadroom; }
  void update(std::size_t cell, std::size_t rows, std::size_t first_column = 0);

  void merge(const RFactor& other);

  void serialize(Archive& archive);

  // Column by column, in a square.
  [[nodiscard]] double* of_cell(std::size_t cell) { return &entries_[cell * size_ * size_]; }

  // Combines the cells into one banded triangle. Call it once, before any of the functions below.
  void join_cells();

  // Calls `visit(row, column, value)` on the entries in the terms' columns.
  template <class Visit>
  void for_each_entry(const Visit& visit) const {
    const std::size_t last = layout_.cells - 1;
    for (std::size_t cell = 0; cell <= last; ++cell) {
      for (std::size_t j = 0; j < layout_.local_terms; ++j) {
        const std::size_t term = layout_.term(cell, j);
        for (std::size_t i = 0; i <= (cell == last ? j : 0); ++i)
          visit(cell + i, term, at(cell, i, j));
      }
    }
  }

  [[nodiscard]] std::size_t extra_columns() const { return size_ - layout_.local_terms; }

  // One entry for each term, then one for each extra column up to this one.
  [[nodiscard]] std::vector<double> extra_column(std::size_t extra) const;

  [[nodiscard]] std::vector<double> column_norms() const;

  // Pivots that vanish are first raised a little, so that the inverse shows which terms depend.
  [[nodiscard]] InverseR inverse(std::span<const double> column_norms);

 private:
  [[nodiscard]] const double& at(std::size_t cell, std::size_t i, std::size_t j) const {
    return entries_[(cell * size_ + j) * size_ + i];
  }

  void extend_upwards(std::size_t term, std::span<const double> norms,
                      std::vector<double>& reversed) const;

  Layout layout_;
  std::size_t size_;
  std::size_t capacity_;
  std::vector<double> entries_;
  AlignedBuffer block_;
};

}  // namespace leastwise::detail
