// One pass scores every leading part of a model by the identity e = r / (1 − h). Rows whose
// leverage h is near one would lose digits that way, and are really refitted: since the leverages
// sum to the number of terms, there are hardly more such rows than terms.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "selection/leave_clusters_out.hpp"
#include "selection/spline_scores.hpp"

namespace leastwise {
namespace {

using namespace detail;

struct LeveredRow {
  void serialize(Archive& archive) { archive(row, trusted_terms); }

  std::size_t row;
  std::size_t trusted_terms;  // models with more of the cell's terms than this need the refit
};

// Whether residuals in float64 give the scores about fourteen digits. Their errors average out.
bool noise_dwarfs_rounding(const Solution& solution) {
  return kRoundoff * solution.term_sizes() <=
         1e-14 * std::sqrt(solution.rss.value.hi * static_cast<double>(solution.rows));
}

class HeldOutReducer final : public TileReducer {
 public:
  HeldOutReducer(const Solution& solution, const std::vector<double>& effects, std::size_t capacity)
      : solution_(solution),
        layout_(solution.basis->layout()),
        is_float64_(noise_dwarfs_rounding(solution)),
        effects_(effects),
        row_values_(capacity, 2),
        scratch_(layout_.local_terms * kRowPadding, 1) {
    squared_errors.resize(2 * layout_.local_terms * kMaxLanes);
  }

  void add(const Tile& tile) override {
    double* const residuals = row_values_.column(0);
    double* const trusted = row_values_.column(1);
    (is_float64_ ? kernel().residuals_f64 : kernel().residuals)(
        tile.design, solution_.coef.data(), solution_.target(tile.y), {residuals, nullptr, 0});
    const bool any_levered = kernel().add_held_out_errors(
        {.design = tile.design,
         .weights = tile.weights,
         .residuals = residuals,
         .inverse_r = solution_.inverse_r.of_cell(layout_, tile.cell, cell_factor_),
         .effects = effects_.data(),
         .scratch = scratch_.column(0),
         .squared_errors = squared_errors.data(),
         .trusted_terms = trusted});
    for (std::size_t i = 0; any_levered && i < tile.design.rows; ++i) {
      const auto trusted_terms = static_cast<std::size_t>(trusted[i]);
      if (trusted_terms == tile.design.terms) continue;
      levered.push_back({tile.source_row(i), trusted_terms});
    }
  }

  void merge(const HeldOutReducer& other) {
    std::ranges::transform(squared_errors, other.squared_errors, squared_errors.begin(),
                           std::plus<>());
    levered.insert(levered.end(), other.levered.begin(), other.levered.end());
  }

  void serialize(Archive& archive) { archive(std::span(squared_errors), levered); }

  std::vector<double> squared_errors;  // as the kernel keeps them
  std::vector<LeveredRow> levered;

 private:
  const Solution& solution_;
  Layout layout_;
  bool is_float64_;
  const std::vector<double>& effects_;
  AlignedBuffer row_values_;
  AlignedBuffer scratch_;
  std::vector<double> cell_factor_;
};

HeldOutReducer held_out_errors(Rows rows, const Solution& solution,
                               const std::vector<double>& effects, ParallelFor& runner) {
  rows.note_usable(solution.rows);
  TilePlan plan = TilePlan::precise(*solution.basis, solution.w_exponent);
  plan.low_parts = !noise_dwarfs_rounding(solution);
  plan.track_rows = true;
  return reduce_tiles(rows, runner, *solution.basis, plan, [&](std::size_t capacity) {
    return HeldOutReducer(solution, effects, capacity);
  });
}

void score_family(CandidateScorer& scorer, const NestedModels& family) {
  const Solution& solution = family.solution;
  if (solution.posterior() != nullptr) {
    const ErrorSums sums = held_out_of_spline(scorer.rows(), solution, scorer.runner());
    for (const std::size_t i : family.candidates) scorer.error_sums(i) = sums;
    return;
  }
  const HeldOutReducer found =
      held_out_errors(scorer.rows(), solution, family.effects, scorer.runner());
  const auto local_terms = [&](std::size_t i) {
    return scorer.terms(i) - (solution.basis->layout().cells - 1);
  };
  for (const std::size_t i : family.candidates) {
    if (solution.spared_dof == 0 && scorer.terms(i) >= solution.rows) scorer.mark_infeasible(i);
  }
  for (const LeveredRow& levered : found.levered) {
    std::vector<std::size_t> chosen = family.candidates;
    std::erase_if(chosen, [&](std::size_t i) {
      return !scorer.is_feasible(i) || local_terms(i) <= levered.trusted_terms;
    });
    scorer.hold_out(Subset::only(levered.row), std::move(chosen));
  }
  for (const std::size_t i : family.candidates) {
    const double* const lanes = &found.squared_errors[2 * (local_terms(i) - 1) * kMaxLanes];
    ErrorSums& sums = scorer.error_sums(i);
    sums.squares += std::accumulate(lanes, lanes + kMaxLanes, 0.0);
    sums.fourths += std::accumulate(lanes + kMaxLanes, lanes + 2 * kMaxLanes, 0.0);
    sums.total_weight = solution.total_weight;
    sums.rows = static_cast<double>(solution.rows);
  }
}

}  // namespace

Scores leave_one_out(const Inputs& x, const View& y, std::span<const Model> candidates,
                     const Options& options, const Adjustments& adjustments) {
  CandidateScorer scorer(x, y, candidates, options, adjustments);
  if (options.clusters) return leave_clusters_out(scorer, *options.clusters);
  scorer.train_to_hold_out([&](const NestedModels& family) { score_family(scorer, family); });
  return scorer.scores();
}

}  // namespace leastwise
