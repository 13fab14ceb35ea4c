#include "summaries/qr_reducer.hpp"

#include <algorithm>

namespace leastwise::detail {

TilePlan QrReducer::plan(const Layout& layout, int w_exponent, std::size_t rows) {
  const std::size_t terms = layout.local_terms;
  const auto width = static_cast<double>(terms + 1);
  // A merge costs about as much as `terms` rows. Two parts pay for one well before many do.
  const std::size_t least_part_rows = std::clamp(rows / 2, terms, 32 * terms);
  return {.tile_rows = terms <= 128 ? 512U : 384U,  // a tile should stay in the second-level cache
          .w_exponent = w_exponent,
          .nanoseconds_per_row = width * (0.8 + width / 45),
          .low_parts = false,
          .least_part_rows = least_part_rows};
}

void QrReducer::add(const Tile& tile) {
  const std::size_t rows = tile.design.rows;
  const double* factors = nullptr;
  if (tile.weights.hi != nullptr) {
    if (roots_.empty()) roots_ = AlignedBuffer(capacity_, 1);
    kernel().root_weights(tile.weights, rows, roots_.column(0));
    factors = roots_.column(0);
  }
  std::size_t column = 0;
  const auto stack = [&](ScaledColumn values) {
    kernel().weigh_column(values, factors, rows, triangle.block_column(column++));
  };
  for (const DesignColumn& term : std::span(tile.design.columns, tile.design.terms)) {
    stack({term.hi, term.scale, term.offset});
  }
  if (with_ones_) stack({tile.y, 0, -1});
  stack({tile.y, y_.scale, y_.offset});
  triangle.update(tile.cell, rows);
}

}  // namespace leastwise::detail
