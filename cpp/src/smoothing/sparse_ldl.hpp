// L·D·Lᵀ of a symmetric matrix in double-double. Only the entries that are nonzero, or fill in, are
// worked on, so a band stays a band and separate blocks stay apart.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "kernels/kernel_table.hpp"

namespace leastwise::detail {

class SparseLdl {
 public:
  // Both callbacks are asked only for i >= j.
  SparseLdl(std::size_t size, const std::function<bool(std::size_t i, std::size_t j)>& is_nonzero);

  // Sets the matrix, to which more can then be added.
  template <class Entry>
  void assign(const Entry& entry) {
    for (std::size_t j = 0; j < size_; ++j) {
      at(j, j) = entry(j, j);
      for_each_below(j, [&](std::size_t i) { at(i, j) = entry(i, j); });
    }
  }
  DoubleDouble& at(std::size_t i, std::size_t j) {
    return entries_[std::min(i, j) * size_ + std::max(i, j)];
  }

  // A column whose pivot is not above its floor is left out, as if it were zero. Without floors,
  // each is a tiny share of its diagonal entry. Returns those columns.
  std::vector<std::size_t> factor(std::span<const double> floors = {});

  // These need the factor.
  [[nodiscard]] double log_determinant() const;
  void solve(std::span<DoubleDouble> values) const;
  // F with F·Fᵀ as the inverse, row by row.
  [[nodiscard]] std::vector<DoubleDouble> inverse_root() const;

  // Replaces the factor by the inverse's entries in the same places (Takahashi, 1973), for `at`.
  void invert();

 private:
  struct Stretch {
    std::size_t first;
    std::size_t end;
  };

  template <class Visit>
  void for_each_below(std::size_t j, const Visit& visit) const {
    for (const auto [first, end] : stretches_[j]) {
      for (std::size_t i = first; i < end; ++i) visit(i);
    }
  }

  // Adds a multiple of `values` to `sums` in the places of column j, from row `least` on.
  void add_multiple_below(std::size_t j, std::size_t least, const DoubleDouble* values,
                          DoubleDouble factor, DoubleDouble* sums) const;
  [[nodiscard]] const DoubleDouble* column(std::size_t j) const { return &entries_[j * size_]; }

  std::size_t size_;
  std::vector<std::vector<Stretch>> stretches_;  // of each column, below the diagonal
  std::vector<DoubleDouble> entries_;            // by columns; the factor has D⁻¹ on its diagonal
};

}  // namespace leastwise::detail
