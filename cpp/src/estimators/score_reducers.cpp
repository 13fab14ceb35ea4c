#include "estimators/score_reducers.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace leastwise::detail {

// The last column stands where the reducer expects y.
void ColumnProducts::add(std::span<const double* const> columns, std::size_t rows,
                         std::size_t cell) {
  design_.resize(columns.size() - 1);
  for (std::size_t j = 0; j < design_.size(); ++j) design_[j] = {columns[j], nullptr, 1, 0, j};
  reducer.add({cell,
               {rows, design_.size(), design_.data()},
               columns.back(),
               {nullptr, nullptr, 1},
               nullptr});
}

Gram RowProducts::middle() const {
  Gram whole(layout_.terms());
  for (std::size_t cell = 0; cell < layout_.cells; ++cell) {
    for (std::size_t j = 0; j < layout_.local_terms; ++j) {
      for (std::size_t i = 0; i <= j; ++i) {
        DoubleDouble& sum = whole.at(layout_.term(cell, i), layout_.term(cell, j));
        sum = sum + products_.reducer.cells[cell].at(i, j);
      }
    }
  }
  return whole;
}

void ClusterSums::add(const Tile& tile) {
  homes_.resize(tile.design.rows);
  for (std::size_t i = 0; i < homes_.size(); ++i) {
    homes_[i] = &sums_[clusters_.of(tile.source_row(i)) * width_];
    __builtin_prefetch(homes_[i]);
    __builtin_prefetch(homes_[i] + width_ - 1);
  }
  const std::span scores = scores_.of(tile);
  for (std::size_t i = 0; i < homes_.size(); ++i) {
    for (std::size_t j = 0; j < scores.size(); ++j)
      homes_[i][tile.design.columns[j].index] += scores[j][i];
    ++homes_[i][width_ - 1];
  }
}

void ClusterSums::merge(const ClusterSums& other) {
  std::ranges::transform(sums_, other.sums_, sums_.begin(), std::plus());
}

Gram ClusterSums::middle(std::size_t& count, ParallelFor& runner) const {
  const std::size_t terms = width_ - 1;
  ColumnProducts products(terms, 1);
  const AlignedBuffer space(ColumnProducts::kMostRows, terms);
  std::vector<const double*> columns(terms);
  for (std::size_t j = 0; j < terms; ++j) columns[j] = space.column(j);
  count = 0;
  for (std::size_t first = 0; first < clusters_.limit(); first += ColumnProducts::kMostRows) {
    runner.check_cancelled();
    const std::size_t rows = std::min(ColumnProducts::kMostRows, clusters_.limit() - first);
    for (std::size_t i = 0; i < rows; ++i) {
      const double* const own = &sums_[(first + i) * width_];
      for (std::size_t j = 0; j < terms; ++j) space.column(j)[i] = own[j];
      count += own[terms] > 0 ? 1 : 0;
    }
    products.add(columns, rows);
  }
  return products.reducer.cells[0];
}

WindowProducts::WindowProducts(const Scoring& scoring, std::size_t lags, std::size_t capacity)
    : lags_(lags),
      scores_(scoring, capacity),
      products_(scoring.solution.terms(), 1),
      head_(scoring.solution.terms()),
      recent_(head_.size(), std::vector<double>(lags)),
      open_(head_.size()),
      windows_(ColumnProducts::kMostRows, head_.size()) {}

void WindowProducts::trim() {
  for (std::size_t j = 0; j < recent_.size(); ++j) {
    recent_[j].erase(recent_[j].begin(), recent_[j].end() - static_cast<std::ptrdiff_t>(lags_));
    open_[j] = std::reduce(recent_[j].begin(), recent_[j].end());
  }
}

void WindowProducts::add_scores(std::span<const double* const> scores, std::size_t rows) {
  if (recent_[0].size() > 2 * lags_) trim();
  std::vector<const double*> windows(scores.size());
  for (std::size_t j = 0; j < scores.size(); ++j) {
    head_[j].insert(head_[j].end(), scores[j], scores[j] + std::min(rows, lags_ - head_[j].size()));
    recent_[j].insert(recent_[j].end(), scores[j], scores[j] + rows);
    const double* const leaving = recent_[j].data() + recent_[j].size() - rows - lags_;
    double* const out = windows_.column(j);
    double open = open_[j];
    for (std::size_t i = 0; i < rows; ++i) {
      out[i] = open + scores[j][i];
      open += scores[j][i] - leaving[i];
    }
    open_[j] = open;
    windows[j] = out;
  }
  products_.add(windows, rows);
}

void WindowProducts::add_columns(const Columns& scores, std::size_t rows) {
  std::vector<const double*> some(scores.size());
  for (std::size_t first = 0; first < rows; first += ColumnProducts::kMostRows) {
    for (std::size_t j = 0; j < some.size(); ++j) some[j] = &scores[j][first];
    add_scores(some, std::min(ColumnProducts::kMostRows, rows - first));
  }
}

// The other's first windows lacked these rows. They are made again after them, and taken out as
// they were.
void WindowProducts::merge(const WindowProducts& other) {
  const std::size_t rows = other.head_[0].size();
  add_columns(other.head_, rows);
  Gram& sums = products_.reducer.cells[0];
  sums.merge(other.products_.reducer.cells[0]);
  std::vector<DoubleDouble> window(head_.size());
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t j = 0; j < window.size(); ++j) window[j].hi += other.head_[j][i];
    kernel().add_row_gram(window.data(), to_dd(-1), window.size(), sums.products.data());
  }
  if (rows == lags_) recent_ = other.recent_;
  trim();
}

void WindowProducts::serialize(Archive& archive) {
  trim();
  archive(products_.reducer, std::span(head_), std::span(recent_));
  trim();
}

Gram WindowProducts::middle() {
  add_columns(Columns(head_.size(), std::vector<double>(lags_)), lags_);
  return products_.reducer.cells[0];
}

}  // namespace leastwise::detail
