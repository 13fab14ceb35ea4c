#include "summaries/gram_reducer.hpp"

#include <algorithm>
#include <cmath>

namespace leastwise::detail {

// In two built-in terms and the root of a weight, over their sizes.
constexpr double kTermRounding = 0x1p-96;

GramReducer::GramReducer(const Layout& layout, ScaledColumn y, bool with_ones, bool low_parts,
                         std::size_t capacity)
    : cells(layout.cells, Gram(layout.local_terms + (with_ones ? 2 : 1))),
      ranges(cells[0].size()),
      y_(y),
      low_parts_(low_parts),
      capacity_(capacity),
      padded_(round_up(ranges.size(), kMaxLanes)),
      columns_(ranges.size()),
      extents_(2 * padded_) {}

TilePlan GramReducer::plan(const Layout& layout, int w_exponent, bool low_parts) {
  const auto width = static_cast<double>(layout.local_terms + 1);
  return {.tile_rows = low_parts ? 256U : 512U,
          .w_exponent = w_exponent,
          .nanoseconds_per_row = width * (0.3 + width / 50),
          .low_parts = true,
          .least_part_rows = 1024};
}

GramReducer GramReducer::of(const Rows& rows, const Basis& basis, ScaledColumn y, int w_exponent,
                            bool with_ones, ParallelFor& runner) {
  const bool low_parts = !basis.is_exact();
  return reduce_tiles(rows, runner, basis, plan(basis.layout(), w_exponent, low_parts),
                      [&](std::size_t capacity) {
                        return GramReducer(basis.layout(), y, with_ones, low_parts, capacity);
                      });
}

void GramReducer::add(const Tile& tile) {
  const std::size_t rows = tile.design.rows;
  const std::size_t size = columns_.size();
  std::copy_n(tile.design.columns, tile.design.terms, columns_.begin());
  if (tile.design.terms + 1 < size) columns_[tile.design.terms] = ones_like(tile.y);
  columns_.back() = {tile.y, nullptr, y_.scale, y_.offset, 0};
  const bool low_parts = low_parts_ || tile.weights.hi != nullptr;
  if (space_.empty()) {
    space_ = AlignedBuffer(capacity_, 2 * padded_ + 2);
    for (const std::size_t first : {std::size_t{0}, padded_})
      std::fill(space_.column(first + size), space_.column(first + padded_), 0.0);
  }
  Gram& gram = cells[tile.cell];
  const double error = kernel().add_gram(
      {.design = {rows, size, columns_.data()},
       .weights = tile.weights,
       .roots = space_.dd_at(2 * padded_),
       .values = {space_.column(0), low_parts ? space_.column(padded_) : nullptr, space_.stride()},
       .least = extents_.data(),
       .greatest = extents_.data() + padded_,
       .sums = gram.products.data()});
  gram.error = std::max(gram.error, error + kTermRounding) + 4 * kDdRoundoff;
  for (std::size_t j = 0; j < size; ++j) {
    const Range range{extents_[j], extents_[padded_ + j]};
    ranges[j] = ranges[j].joined(range);
    gram.norms[j] = std::sqrt(gram.norms[j] * gram.norms[j] +
                              static_cast<double>(rows) * range.magnitude() * range.magnitude());
  }
}

void GramReducer::merge(const GramReducer& other) {
  for (std::size_t cell = 0; cell < cells.size(); ++cell) cells[cell].merge(other.cells[cell]);
  for (std::size_t j = 0; j < ranges.size(); ++j) ranges[j] = ranges[j].joined(other.ranges[j]);
}

void GramReducer::serialize(Archive& archive) {
  archive(std::span(cells));
  for (Range& range : ranges) archive(range.min, range.max);
}

bool GramReducer::is_in_range(std::size_t column) const {
  const double size = ranges[column].magnitude();
  return std::isfinite(cells[0].at(column, column).hi) &&
         (size == 0 || (cells[0].norms[column] > 0x1p-200 && size < 0x1p200));
}

}  // namespace leastwise::detail
