// The middles of sandwiches: sums of products of scores, with themselves, within clusters, or with
// those of nearby rows.
#pragma once

#include <cstddef>
#include <vector>

#include "estimators/row_scores.hpp"
#include "summaries/gram_reducer.hpp"
#include "support/large_array.hpp"

namespace leastwise::detail {

// The Gram matrix of plain columns, for each of some cells.
class ColumnProducts {
 public:
  static constexpr std::size_t kMostRows = 512;

  ColumnProducts(std::size_t columns, std::size_t cells)
      : reducer(Layout{columns - 1, cells}, {nullptr, 1, 0}, false, false, kMostRows) {}

  void add(std::span<const double* const> columns, std::size_t rows, std::size_t cell = 0);

  GramReducer reducer;

 private:
  std::vector<DesignColumn> design_;
};

// White (1980), and MacKinnon and White (1985).
class RowProducts final : public TileReducer {
 public:
  RowProducts(const Scoring& scoring, std::size_t capacity)
      : layout_(scoring.solution.basis->layout()),
        scores_(scoring, capacity),
        products_(layout_.local_terms, layout_.cells) {}

  void add(const Tile& tile) override {
    products_.add(scores_.of(tile), tile.design.rows, tile.cell);
  }
  void merge(const RowProducts& other) { products_.reducer.merge(other.products_.reducer); }
  void serialize(Archive& archive) { archive(products_.reducer); }

  [[nodiscard]] Gram middle() const;

 private:
  Layout layout_;
  RowScores scores_;
  ColumnProducts products_;
};

// Liang and Zeger (1986).
class ClusterSums final : public TileReducer {
 public:
  ClusterSums(const Scoring& scoring, const Clusters& clusters, std::size_t capacity)
      : clusters_(clusters),
        width_(scoring.solution.terms() + 1),
        scores_(scoring, capacity),
        sums_(large_vector<double>(clusters.limit() * width_)) {}

  void add(const Tile& tile) override;
  void merge(const ClusterSums& other);
  void serialize(Archive& archive) { archive(std::span(sums_)); }

  // Also counts the clusters that have rows.
  [[nodiscard]] Gram middle(std::size_t& count, ParallelFor& runner) const;

 private:
  const Clusters& clusters_;
  std::size_t width_;
  RowScores scores_;
  std::vector<double> sums_;  // for each cluster: of its scores, and its number of rows
  std::vector<double*> homes_;
};

// Newey and West (1987). With Bartlett's weights, the sum over all lags is the Gram matrix of the
// sums of lags + 1 successive scores, over lags + 1. So its cost does not grow with the lags.
class WindowProducts final : public TileReducer {
 public:
  WindowProducts(const Scoring& scoring, std::size_t lags, std::size_t capacity);

  void add(const Tile& tile) override { add_scores(scores_.of(tile), tile.design.rows); }
  // The other's rows come just after these.
  void merge(const WindowProducts& other);
  void serialize(Archive& archive);

  // Times lags + 1. No rows can be added after this.
  [[nodiscard]] Gram middle();

 private:
  using Columns = std::vector<std::vector<double>>;

  void add_scores(std::span<const double* const> scores, std::size_t rows);
  void add_columns(const Columns& scores, std::size_t rows);
  // Keeps only the scores that later windows need, and sums them afresh.
  void trim();

  std::size_t lags_;
  RowScores scores_;
  ColumnProducts products_;   // of the windows that end within these rows
  Columns head_;              // the first scores, up to `lags_` of them
  Columns recent_;            // `lags_` zeros, and then the scores, less any that were trimmed
  std::vector<double> open_;  // the sum of the last `lags_` of those
  AlignedBuffer windows_;
};

}  // namespace leastwise::detail
