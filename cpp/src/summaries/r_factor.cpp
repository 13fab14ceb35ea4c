#include "summaries/r_factor.hpp"

#include <algorithm>
#include <cmath>

namespace leastwise::detail {

RFactor::RFactor(const Layout& layout, std::size_t extra_columns, std::size_t capacity)
    : layout_(layout),
      size_(layout.local_terms + extra_columns),
      capacity_(layout.cells > 1 ? std::max(capacity, size_) : capacity),
      entries_(layout.cells * size_ * size_),
      block_(kHeadroom + capacity_, size_) {}

void RFactor::update(std::size_t cell, std::size_t rows, std::size_t first_column) {
  kernel().householder_update(of_cell(cell), size_, first_column, block_column(0), rows,
                              block_.stride());
}

// The other triangle's rows are a few more blocks, which are zero left of their diagonal.
void RFactor::merge(const RFactor& other) {
  for (std::size_t cell = 0; cell < layout_.cells; ++cell) {
    for (std::size_t first = 0; first < size_;) {
      const std::size_t rows = std::min({capacity_, size_ - first, std::size_t{128}});
      for (std::size_t j = first; j < size_; ++j) {
        std::copy_n(&other.at(cell, first, j), rows, block_column(j));
      }
      update(cell, rows, first);
      first += rows;
    }
  }
}

void RFactor::serialize(Archive& archive) {
  for (std::size_t j = 0; j < layout_.cells * size_; ++j) {
    archive(std::span(&entries_[j * size_], j % size_ + 1));
  }
}

// No later cell touches a cell's first term, so its first row is final. The others pass on to the
// next cell, whose band is one term further along.
void RFactor::join_cells() {
  for (std::size_t cell = 0; cell + 1 < layout_.cells; ++cell) {
    for (std::size_t j = 0; j < size_; ++j) {
      if (j + 1 == layout_.band) {
        std::fill_n(block_column(j), size_ - 1, 0.0);
      } else {
        std::copy_n(&at(cell, 1, j < layout_.band ? j + 1 : j), size_ - 1, block_column(j));
      }
    }
    update(cell + 1, size_ - 1);
  }
}

std::vector<double> RFactor::extra_column(std::size_t extra) const {
  const std::size_t last = layout_.cells - 1;
  const std::size_t j = layout_.local_terms + extra;
  std::vector<double> column(last + j + 1);
  for (std::size_t cell = 0; cell < last; ++cell) column[cell] = at(cell, 0, j);
  std::copy_n(&at(last, 0, j), j + 1, &column[last]);
  return column;
}

std::vector<double> RFactor::column_norms() const {
  std::vector<double> norms(layout_.terms());
  for_each_entry(
      [&](std::size_t, std::size_t term, double value) { norms[term] += value * value; });
  for (double& norm : norms) norm = std::sqrt(norm);
  return norms;
}

InverseR RFactor::inverse(std::span<const double> column_norms) {
  const std::size_t last = layout_.cells - 1;
  for (std::size_t term = 0; term < layout_.terms(); ++term) {
    const std::size_t cell = std::min(term, last);
    double& pivot = of_cell(cell)[(term - cell) * (size_ + 1)];
    const double least = column_norms[term] > 0 ? 1e-30 * column_norms[term] : 1e-60;
    if (std::abs(pivot) < least) pivot = least;
  }
  InverseR corner(layout_.local_terms, false);
  kernel().invert_triangle(of_cell(last), size_, layout_.local_terms, corner.storage().hi);
  if (last == 0) return corner;

  InverseR whole;
  std::vector<double> reversed;
  for (std::size_t term = 0; term < layout_.terms(); ++term) {
    if (term < last) {
      reversed.assign(1, 1 / at(term, 0, 0));
    } else {
      reversed.assign(corner.row(term - last), corner.row(term - last) + (term - last) + 1);
      std::ranges::reverse(reversed);
    }
    extend_upwards(term, column_norms, reversed);
    whole.append_reversed(reversed);
  }
  return whole;
}

// Back substitution through the band, until a band's worth of entries in a row are negligible.
void RFactor::extend_upwards(std::size_t term, std::span<const double> norms,
                             std::vector<double>& reversed) const {
  const bool is_dense = term >= layout_.term(0, layout_.band);
  std::size_t negligible = 0;
  for (std::size_t row = term + 1 - reversed.size(); row-- > 0;) {
    double sum = 0;
    for (std::size_t j = 1; j < layout_.local_terms && layout_.term(row, j) <= term; ++j) {
      sum += at(row, 0, j) * reversed[term - layout_.term(row, j)];
    }
    reversed.push_back(-sum / at(row, 0, 0));
    negligible = std::abs(reversed.back()) * norms[row] < 0x1p-64 ? negligible + 1 : 0;
    if (!is_dense && negligible >= layout_.band) return;
  }
}

}  // namespace leastwise::detail
