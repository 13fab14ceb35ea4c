#include "bases/design_tiles.hpp"

namespace leastwise::detail {
namespace {

constexpr std::size_t kSortedBlockRows = 2048;

// Long enough to hide the cost of starting on a tile, short enough for all the cells to stay
// cached.
std::size_t rows_per_cell(const Layout& layout) { return layout.cells <= 512 ? 256 : 128; }

}  // namespace

TilePlan TilePlan::precise(const Basis& basis, int w_exponent) {
  const std::size_t terms = basis.layout().local_terms;
  return {.tile_rows = std::clamp<std::size_t>(std::bit_floor(3072 / terms), 128, 512),
          .w_exponent = w_exponent,
          .nanoseconds_per_row = 0.8 + 0.5 * static_cast<double>(terms),
          .low_parts = true};
}

BlockingPlan TilePlan::blocking(const Basis& basis, const Rows& rows) const {
  BlockingPlan blocking{tile_rows, nanoseconds_per_row, least_part_rows};
  const Layout layout = basis.layout();
  if (layout.band > 0) {
    blocking.block_rows = kSortedBlockRows;
    blocking.nanoseconds_per_row += 4;
    blocking.least_part_rows = std::max(least_part_rows, layout.cells * rows_per_cell(layout));
  }
  if (basis.functions().size() > rows.function_columns) {
    blocking.block_rows =
        block_rows_for(rows.x.size() + basis.functions().size(), kFunctionBlockRows);
    blocking.nanoseconds_per_row += 100;
    blocking.least_part_rows = rows.size();  // one part, so the caller's thread does it
  }
  return blocking;
}

Tiler::Tiler(const Basis& basis, const TilePlan& plan, std::size_t inputs, std::size_t block_rows)
    : basis_(basis),
      plan_(plan),
      layout_(basis.layout()),
      tile_rows_(std::min(block_rows, layout_.band > 0 ? rows_per_cell(layout_) : plan.tile_rows)),
      point_columns_(inputs + basis.functions().size()),
      block_columns_(point_columns_ + 4),
      tile_columns_(point_columns_ + 4),
      function_values_(basis.functions(), inputs, block_rows),
      source_rows_(plan.track_rows ? AlignedBuffer(block_rows, 1) : AlignedBuffer()),
      design_(tile_rows_, basis.scratch_columns() * (plan.low_parts ? 2 : 1)),
      terms_(layout_.local_terms) {}

void Tiler::add(const Block& block, TileReducer& reducer) {
  basis_.check_domain(block);
  gather_columns(block);
  if (layout_.band > 0) {
    sort_into_cells(block, reducer);
    return;
  }
  for (std::size_t first = 0; first < block.rows; first += tile_rows_) {
    std::ranges::transform(block_columns_, tile_columns_.begin(), [&](const double* column) {
      return column == nullptr ? nullptr : column + first;
    });
    emit(0, std::min(tile_rows_, block.rows - first), block.weights_in(plan_.w_exponent).scale,
         reducer);
  }
}

void Tiler::finish(TileReducer& reducer) {
  for (std::size_t cell = 0; cell < waiting_rows_.size(); ++cell) {
    if (waiting_rows_[cell] > 0) emit_waiting(cell, reducer);
  }
}

void Tiler::release() {
  waiting_ = {};
  design_ = {};
}

void Tiler::gather_columns(const Block& block) {
  std::size_t column = 0;
  for (const Column& input : block.x) block_columns_[column++] = input.values;
  if (column < point_columns_) function_values_.compute(block);
  for (; column < point_columns_; ++column) {
    block_columns_[column] = function_values_.column(column - block.x.size());
  }
  block_columns_[column++] = block.y.values;
  block_columns_[column++] = block.w.values;
  block_columns_[column++] = block.w_low;
  if (!plan_.track_rows) return;
  double* const sources = source_rows_.column(0);
  const auto first = static_cast<double>(block.first_row);
  for (std::int32_t i = 0, rows = static_cast<std::int32_t>(block.rows); i < rows; ++i) {
    sources[i] = first + (block.kept == nullptr ? i : static_cast<std::int32_t>(block.kept[i]));
  }
  block_columns_[column] = sources;
}

void Tiler::sort_into_cells(const Block& block, TileReducer& reducer) {
  if (waiting_rows_.empty()) {
    for (std::size_t column = 0; column < block_columns_.size(); ++column) {
      if (block_columns_[column] != nullptr) present_.push_back(column);
    }
    waiting_rows_.resize(layout_.cells);
    waiting_ = AlignedBuffer(tile_rows_, layout_.cells * present_.size());
  }
  cells_.resize(block.rows);
  basis_.locate(block, cells_.data());
  // Rows of different blocks meet in a cell, so their weights are brought to one unit.
  const double weight_scale = block.weights_in(plan_.w_exponent).scale;
  const std::size_t first_weight = point_columns_ + 1;
  for (std::size_t i = 0; i < block.rows; ++i) {
    const std::size_t cell = cells_[i];
    double* place = waiting_.column(cell * present_.size()) + waiting_rows_[cell];
    for (const std::size_t column : present_) {
      *place = block_columns_[column][i] * (column - first_weight < 2 ? weight_scale : 1);
      place += waiting_.stride();
    }
    if (++waiting_rows_[cell] == tile_rows_) emit_waiting(cell, reducer);
  }
}

void Tiler::emit_waiting(std::size_t cell, TileReducer& reducer) {
  for (std::size_t k = 0; k < present_.size(); ++k) {
    tile_columns_[present_[k]] = waiting_.column(cell * present_.size() + k);
  }
  emit(cell, std::exchange(waiting_rows_[cell], 0), 1, reducer);
}

void Tiler::emit(std::size_t cell, std::size_t rows, double weight_scale, TileReducer& reducer) {
  double* const lo = plan_.low_parts ? design_.column(basis_.scratch_columns()) : nullptr;
  basis_.fill({rows, cell, std::span(tile_columns_).first(point_columns_)},
              {design_.column(0), lo, design_.stride()}, terms_);
  for (std::size_t local = 0; local < terms_.size(); ++local) {
    terms_[local].index = layout_.term(cell, local);
  }
  const double* const* const rest = &tile_columns_[point_columns_];
  reducer.add({.cell = cell,
               .design = {rows, terms_.size(), terms_.data()},
               .y = rest[0],
               .weights = {rest[1], rest[2], weight_scale},
               .source_rows = rest[3],
               .inputs = tile_columns_.data()});
}

}  // namespace leastwise::detail
