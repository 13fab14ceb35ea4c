// The reducer for many series on one design: AᵀWy, Σw·y and Σw·y² of each, in double-double.
#pragma once

#include <functional>
#include <vector>

#include "bases/design_tiles.hpp"
#include "solve/solution.hpp"

namespace leastwise::detail {

using SeriesAt = std::function<View(std::size_t index)>;

class AtyReducer final : public TileReducer {
 public:
  // Every row must be usable, and the basis have no band. Given `coef`, with a column for each term
  // and an entry for each series, the sums are of the residuals, each rounded once.
  static AtyReducer of(const Solution& design, const Rows& rows, const SeriesAt& series,
                       std::size_t first, std::size_t count, std::span<const DesignColumn> coef,
                       ParallelFor& runner);

  AtyReducer(const Solution& design, std::span<const View> series,
             std::span<const DesignColumn> coef);

  void add(const Tile& tile) override;
  void merge(const AtyReducer& other);

  // Each has one entry for each series.
  [[nodiscard]] DdMatrixView products(std::size_t term) const { return sums_.dd_at(2 * term); }
  [[nodiscard]] DoubleDouble total(std::size_t series) const { return at(ones_, series); }
  [[nodiscard]] DoubleDouble squares(std::size_t series) const { return at(ones_ + 1, series); }

  [[nodiscard]] DoubleDouble at(std::size_t term, std::size_t series) const {
    return {products(term).hi[series], products(term).lo[series]};
  }

  [[nodiscard]] bool is_zero(std::size_t series) const {
    return squares(series).hi == 0 && error_sizes_[series] == 0;
  }

  // Bounds the error of any of a series' products, over the norm of the term.
  [[nodiscard]] double error(std::size_t series) const;

 private:
  DdMatrixView gather(const Tile& tile, std::size_t first, std::size_t count);
  void subtract_fits(std::size_t rows, std::size_t first, std::size_t count);

  const Solution& design_;
  std::span<const View> series_;
  std::span<const DesignColumn> coef_;
  std::vector<DoubleDouble> design_rows_;  // of the tile, if there are coefficients
  std::size_t count_;
  std::size_t ones_;  // the place of a column of ones, after the terms
  std::size_t tiles_ = 0;
  AlignedBuffer sums_;
  std::vector<double> error_sizes_;
  std::vector<DesignColumn> terms_;
  std::vector<double> max_abs_;
  AlignedBuffer by_series_;
  AlignedBuffer by_row_;
};

}  // namespace leastwise::detail
