#include "solve/multi_rhs_reducer.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace leastwise::detail {

AtyReducer AtyReducer::of(const Solution& design, const Rows& rows, const SeriesAt& series,
                          std::size_t first, std::size_t count, std::span<const DesignColumn> coef,
                          ParallelFor& runner) {
  std::vector<View> views;
  views.reserve(count);
  for (std::size_t k = 0; k < count; ++k) views.push_back(series(first + k));
  const TilePlan plan{.tile_rows = kCrossRows,
                      .w_exponent = design.w_exponent,
                      .nanoseconds_per_row = static_cast<double>(count) *
                                             (1 + 0.1 * static_cast<double>(design.terms())),
                      .low_parts = true,
                      .track_rows = true,
                      .least_part_rows = std::clamp(rows.size() / 2, kCrossRows, 32 * kCrossRows)};
  return reduce_tiles(rows, runner, *design.basis, plan,
                      [&](std::size_t) { return AtyReducer(design, views, coef); });
}

AtyReducer::AtyReducer(const Solution& design, std::span<const View> series,
                       std::span<const DesignColumn> coef)
    : design_(design),
      series_(series),
      coef_(coef),
      design_rows_(coef.size() * kCrossRows),
      count_(series.size()),
      ones_(design.terms()),
      sums_(count_, 2 * (ones_ + 2)),
      error_sizes_(count_),
      terms_(ones_ + 1),
      max_abs_(ones_ + 1, 1.0),
      by_series_(kCrossRows, kRowPadding),
      by_row_(kRowPadding, 2 * kCrossRows) {
  std::fill_n(sums_.column(0), sums_.stride() * 2 * (ones_ + 2), 0.0);
}

DdMatrixView AtyReducer::gather(const Tile& tile, std::size_t first, std::size_t count) {
  const std::size_t rows = tile.design.rows;
  for (std::size_t k = 0; k < count; ++k)
    series_[first + k].read(tile.source_row(0), rows, by_series_.column(k));
  std::fill(by_series_.column(count), by_series_.column(kRowPadding), 0.0);
  DdMatrixView values{by_row_.column(0), nullptr, by_row_.stride()};
  kernel().transpose(by_series_.column(0), static_cast<std::ptrdiff_t>(by_series_.stride()),
                     kRowPadding, rows, values);
  if (!coef_.empty()) subtract_fits(rows, first, count);
  if (tile.weights.hi != nullptr) {
    values.lo = by_row_.column(kCrossRows);
    std::fill_n(values.lo, rows * values.stride, 0.0);
  }
  return values;
}

// With a series in each lane, the coefficients and a row of the design change places.
void AtyReducer::subtract_fits(std::size_t rows, std::size_t first, std::size_t count) {
  std::vector<DesignColumn> coef(ones_);
  for (std::size_t j = 0; j < ones_; ++j)
    coef[j] = {coef_[j].hi + first, coef_[j].lo + first, 1, 0, j};
  for (std::size_t i = 0; i < rows; ++i) {
    kernel().residuals({count, ones_, coef.data()}, &design_rows_[i * ones_],
                       {by_row_.column(i), 1, 0}, {by_row_.column(i), nullptr, 0});
  }
}

void AtyReducer::add(const Tile& tile) {
  const std::size_t rows = tile.design.rows;
  std::copy_n(tile.design.columns, ones_, terms_.begin());
  terms_[ones_] = ones_like(tile.source_rows, ones_);
  double relative_size = 1;
  for (std::size_t j = 0; j < ones_; ++j) {
    const DesignColumn& term = terms_[j];
    const Extent extent = kernel().scan(term.hi, rows);
    max_abs_[j] =
        std::max(extent.max * term.scale - term.offset, term.offset - extent.min * term.scale);
    relative_size = std::max(relative_size, max_abs_[j] / design_.term_rms[j]);
    for (std::size_t i = 0; !coef_.empty() && i < rows; ++i)
      design_rows_[i * ones_ + j] = Tile::value(term, i);
  }
  for (std::size_t first = 0; first < count_; first += kRowPadding) {
    const std::size_t count = std::min(kRowPadding, count_ - first);
    std::array<double, kRowPadding> largest{};
    kernel().add_cross_sums(
        {.design = {rows, terms_.size(), terms_.data()},
         .max_abs_values = max_abs_.data(),
         .weights = tile.weights,
         .series = count,
         .values = gather(tile, first, count),
         .sums = {sums_.column(0) + first, sums_.column(1) + first, 2 * sums_.stride()},
         .largest = largest.data()});
    for (std::size_t k = 0; k < count; ++k) error_sizes_[first + k] += relative_size * largest[k];
  }
  ++tiles_;
}

void AtyReducer::merge(const AtyReducer& other) {
  for (std::size_t j = 0; j < ones_ + 2; ++j) {
    const DdMatrixView sums = products(j);
    for (std::size_t k = 0; k < count_; ++k) {
      const DoubleDouble sum = at(j, k) + other.at(j, k);
      sums.hi[k] = sum.hi;
      sums.lo[k] = sum.lo;
    }
  }
  for (std::size_t k = 0; k < count_; ++k) error_sizes_[k] += other.error_sizes_[k];
  tiles_ += other.tiles_ + 1;
}

double AtyReducer::error(std::size_t series) const {
  const auto roundings = static_cast<double>(4 * tiles_ + 16 * ones_ + kCrossRows * kCrossRows);
  return kCrossError * error_sizes_[series] / std::sqrt(design_.total_weight) +
         kDdRoundoff * roundings * std::sqrt(squares(series).hi);
}

}  // namespace leastwise::detail
