#include "bases/dense_basis.hpp"

#include <algorithm>

#include "bases/design_tiles.hpp"
#include "support/iota.hpp"

namespace leastwise::detail {

void DenseBasis::check_domain(const Block& block) const {
  inner_->check_domain(block);
  std::vector<std::uint32_t> cells(block.rows);
  inner_->locate(block, cells.data());
}

// The rows of each cell are gathered, and their terms are scattered back.
void DenseBasis::fill(const Points& points, DdMatrixView scratch,
                      std::span<DesignColumn> out) const {
  const Layout layout = inner_->layout();
  std::vector<Column> columns(points.columns.size());
  for (std::size_t j = 0; j < columns.size(); ++j) columns[j].values = points.columns[j];
  std::vector<std::uint32_t> cells(points.rows);
  inner_->locate({.rows = points.rows, .x = columns}, cells.data());
  std::vector<std::size_t> order = iota(points.rows);
  std::ranges::sort(order, {}, [&](std::size_t row) { return cells[row]; });

  std::fill_n(scratch.hi, terms() * scratch.stride, 0.0);
  if (scratch.lo != nullptr) std::fill_n(scratch.lo, terms() * scratch.stride, 0.0);
  const AlignedBuffer gathered(points.rows, columns.size());
  std::vector<const double*> inputs(columns.size());
  for (std::size_t j = 0; j < columns.size(); ++j) inputs[j] = gathered.column(j);
  std::vector<DesignColumn> local(layout.local_terms);
  for (std::span rest = order; !rest.empty();) {
    const std::size_t cell = cells[rest[0]];
    std::size_t count = 0;
    for (; count < rest.size() && cells[rest[count]] == cell; ++count) {
      for (std::size_t j = 0; j < columns.size(); ++j)
        gathered.column(j)[count] = points.columns[j][rest[count]];
    }
    inner_->fill({count, cell, inputs}, columns_from(scratch, terms()), local);
    for (std::size_t k = 0; k < local.size(); ++k) {
      const DdMatrixView term = columns_from(scratch, layout.term(cell, k));
      for (std::size_t i = 0; i < count; ++i) {
        const DoubleDouble value = Tile::value(local[k], i);
        term.hi[rest[i]] = value.hi;
        if (term.lo != nullptr) term.lo[rest[i]] = value.lo;
      }
    }
    rest = rest.subspan(count);
  }
  point_at(scratch, 0, out);
}

}  // namespace leastwise::detail
