// Recursive residuals (Brown, Durbin and Evans, 1975). On the orthonormal terms of a fit to the
// earlier rows, R starts as the identity, and each new row is rotated into it. After k rotations
// its residual has become the forecast error of the first k terms, times the product of the
// cosines. Once the new rows outweigh the old by too much, those terms are made afresh.
#include <algorithm>
#include <cmath>
#include <utility>

#include "leastwise/errors.hpp"
#include "predict/leverage.hpp"
#include "selection/candidate_scorer.hpp"
#include "selection/spline_scores.hpp"
#include "support/format.hpp"

namespace leastwise {
namespace {

using namespace detail;

// Errors lose about half as many digits as this has.
constexpr double kMaxAddedLeverage = 1e6;

class Forecaster final : public TileReducer {
 public:
  Forecaster(CandidateScorer& scorer, const NestedModels& family, std::size_t capacity)
      : scorer_(scorer),
        family_(family),
        terms_(family.solution.basis->layout().local_terms),
        row_(terms_ + family.candidates.size()),
        triangle_(terms_ * row_.size()),
        values_(family.solution, capacity),
        residuals_(scorer, family, capacity) {
    for (std::size_t j = 0; j < terms_; ++j) triangle_[j * row_.size() + j] = 1;
  }

  void add(const Tile& tile) override {
    if (stopped_at) return;
    values_.compute(tile);
    residuals_.compute(tile);
    const double weight_ratio =
        power_of_two(scorer_.whole().w_exponent - family_.solution.w_exponent);
    for (std::size_t i = 0; i < tile.design.rows; ++i) {
      if (!(added_leverage_ < kMaxAddedLeverage)) {
        stopped_at = tile.source_row(i);
        return;
      }
      const double root = std::sqrt(tile.weight(i) * weight_ratio);
      for (std::size_t j = 0; j < terms_; ++j) {
        row_[j] = root * values_.column(j)[i];
        added_leverage_ += row_[j] * row_[j];
      }
      for (std::size_t k = 0; k < family_.candidates.size(); ++k) {
        row_[terms_ + k] = root * residuals_.column(k)[i];
      }
      rotate_in(tile.weight(i), root);
    }
  }

  std::optional<std::size_t> stopped_at;

 private:
  // `scale` is what the row has been multiplied by.
  void rotate_in(double weight, double scale) {
    const std::size_t unused_terms = family_.solution.terms() - terms_;
    std::size_t candidate = 0;
    for (std::size_t j = 0; j < terms_; ++j) {
      double* const upper = &triangle_[j * row_.size()];
      const double inverse_length = 1 / std::sqrt(upper[j] * upper[j] + row_[j] * row_[j]);
      const double cosine = upper[j] * inverse_length;
      const double sine = row_[j] * inverse_length;
      for (std::size_t k = j; k < row_.size(); ++k) {
        const double above = upper[k];
        upper[k] = cosine * above + sine * row_[k];
        row_[k] = cosine * row_[k] - sine * above;
      }
      scale *= cosine;
      for (; candidate < family_.candidates.size() &&
             scorer_.terms(family_.candidates[candidate]) == unused_terms + j + 1;
           ++candidate) {
        scorer_.error_sums(family_.candidates[candidate])
            .add(weight, row_[terms_ + candidate] / scale);
      }
    }
  }

  CandidateScorer& scorer_;
  const NestedModels& family_;
  std::size_t terms_;
  std::vector<double> row_;  // the terms, then each candidate's residual
  std::vector<double> triangle_;
  OrthonormalValues values_;
  CandidateResiduals residuals_;
  double added_leverage_ = 0;
};

// Scores rows from `first` on, and returns the one at which a new fit is needed, if any.
std::optional<std::size_t> walk(CandidateScorer& scorer, const NestedModels& family,
                                std::size_t first) {
  const Rows& rows = scorer.rows();
  const Basis& basis = *family.solution.basis;
  TilePlan plan = TilePlan::precise(basis, scorer.whole().w_exponent);
  plan.track_rows = true;
  const std::size_t block_rows = plan.blocking(basis, rows).block_rows;
  BlockReader reader(rows, block_rows);
  Tiler tiler(basis, plan, rows.x.size(), block_rows);
  Forecaster forecaster(scorer, family, tiler.tile_rows());
  std::optional<std::size_t> cell;
  std::vector<std::uint32_t> cells(block_rows);
  for (std::size_t row = first; row < rows.size() && !forecaster.stopped_at; row += block_rows) {
    scorer.runner().check_cancelled();
    const Block& block = reader.read(row, std::min(block_rows, rows.size() - row));
    if (block.rows == 0) continue;
    // In order of x, a spline that the earlier rows determine has only its last cell left.
    basis.locate(block, cells.data());
    cell = cell.value_or(cells[0]);
    if (std::ranges::count(std::span(cells).first(block.rows), *cell) !=
        std::ssize(std::span(cells).first(block.rows))) {
      throw InputError("a spline can be forecast only from rows in order of x");
    }
    tiler.add(block, forecaster);
  }
  tiler.finish(forecaster);
  return forecaster.stopped_at;
}

}  // namespace

Scores forecast(const Inputs& x, const View& y, std::span<const Model> candidates,
                std::size_t first, const Options& options, const Adjustments& adjustments) {
  if (options.relay != nullptr) throw InputError("a forecast needs all the rows in one place");
  CandidateScorer scorer(x, y, candidates, options, adjustments);
  std::vector<std::size_t> by_rotations;
  scorer.train_to_hold_out([&](const NestedModels& family) {
    for (const std::size_t i : family.candidates) {
      if (family.solution.posterior() == nullptr)
        by_rotations.push_back(i);
      else
        scorer.error_sums(i) = forecasts_of_spline(scorer.rows(), family.solution, first);
    }
  });
  std::ranges::sort(by_rotations);
  if (first < 1 || first >= y.size()) {
    throw InputError(text("min_train must be from 1 to ", y.size() - 1,
                          ", one fewer than the rows, got ", first));
  }
  std::vector<std::pair<std::size_t, std::vector<std::size_t>>> legs{{first, by_rotations}};
  while (!legs.empty()) {
    const std::size_t start = legs.back().first;
    std::vector<std::size_t> chosen = std::move(legs.back().second);
    legs.pop_back();
    scorer.for_each_family(Subset{.end = start}, std::move(chosen), [&](NestedModels family) {
      if (family.solution.smoothing) family.solution = without_cells(std::move(family.solution));
      if (const auto next = walk(scorer, family, start))
        legs.emplace_back(*next, family.candidates);
    });
  }
  return scorer.scores();
}

}  // namespace leastwise
