// One pass scores every leading part of a model by the identity e = r / (1 − h). Rows whose
// leverage h is near one would lose digits that way, and are really refitted: since the leverages
// sum to the number of terms, there are hardly more such rows than terms.
#include "leastwise/leave_one_out.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine.hpp"
#include "leastwise/errors.hpp"
#include "terms.hpp"
#include "tiles.hpp"

namespace leastwise {
namespace {

using namespace detail;

struct LeveredRow {
  std::size_t row;
  std::size_t trusted_terms;  // models with more of the cell's terms than this need the refit
  double weight;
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
        rough_(noise_dwarfs_rounding(solution)),
        effects_(effects),
        row_values_(capacity, 2),
        scratch_(2 * layout_.local_terms * kRowPadding, 1) {
    squared_errors.resize(layout_.local_terms * kMaxLanes);
  }

  void add(const Tile& tile) override {
    double* const residuals = row_values_.column(0);
    double* const trusted = row_values_.column(1);
    (rough_ ? kernel().rough_residuals : kernel().residuals)(
        tile.design, solution_.coef.data(), solution_.target(tile.y), {residuals, nullptr, 0});
    const bool any_levered = kernel().add_held_out_errors(
        {.design = tile.design,
         .weights = tile.weights,
         .residuals = residuals,
         .orthonormal = solution_.orthonormal.of_cell(layout_, tile.cell, cell_factor_),
         .effects = effects_.data(),
         .scratch = scratch_.column(0),
         .squared_errors = squared_errors.data(),
         .trusted_terms = trusted});
    for (std::size_t i = 0; any_levered && i < tile.design.rows; ++i) {
      const auto trusted_terms = static_cast<std::size_t>(trusted[i]);
      if (trusted_terms == tile.design.terms) continue;
      levered.push_back({tile.source_row(i), trusted_terms,
                         tile.weights.hi == nullptr ? 1 : tile.weights.hi[i] * tile.weights.scale});
    }
  }

  void merge(const HeldOutReducer& other) {
    std::ranges::transform(squared_errors, other.squared_errors, squared_errors.begin(),
                           std::plus<>());
    levered.insert(levered.end(), other.levered.begin(), other.levered.end());
  }

  std::vector<double> squared_errors;  // kMaxLanes for each model
  std::vector<LeveredRow> levered;

 private:
  const Solution& solution_;
  Layout layout_;
  bool rough_;
  const std::vector<double>& effects_;
  Scratch row_values_;
  Scratch scratch_;
  std::vector<double> cell_factor_;
};

HeldOutReducer held_out_errors(Rows rows, const Solution& solution,
                               const std::vector<double>& effects, TaskRunner& runner) {
  rows.all_usable = solution.rows == rows.size();
  TilePlan plan = TilePlan::precise(*solution.basis, solution.w_exponent);
  plan.low_parts = !noise_dwarfs_rounding(solution);
  plan.track_rows = true;
  return reduce_tiles(rows, runner, *solution.basis, plan, [&](std::size_t capacity) {
    return HeldOutReducer(solution, effects, capacity);
  });
}

// The row's error when it is predicted from the others, in units of 2^y_exponent.
double refitted_error(const Rows& rows, std::size_t row, const Model& model, Method method,
                      int y_exponent, TaskRunner& runner) {
  Rows others = rows;
  others.held_out = row;
  const Solution refit = solve(others, model, method, Purpose::kScores, runner).solution;

  struct Residual final : TileReducer {
    explicit Residual(const Solution& fitted) : solution(fitted) {}
    void add(const Tile& tile) override {
      kernel().residuals(tile.design, solution.coef.data(), solution.target(tile.y),
                         {value, nullptr, 0});
    }
    const Solution& solution;
    double value[kRowPadding] = {};
  } residual(refit);
  Tiler tiler(*refit.basis, TilePlan::precise(*refit.basis, 0), rows.x.size(), 1);
  tiler.add(RowReader(rows, 1).read(row, 1), residual);
  tiler.finish(residual);
  return times_power_of_two(residual.value[0], refit.y_exponent - y_exponent);
}

// Scores candidates family by family, each from the fit of its largest member.
class Scorer {
 public:
  Scorer(const Rows& rows, std::span<const Model> candidates, const Options& options)
      : rows_(rows), candidates_(candidates), method_(options.method), runner_(options.execution) {
    result.scores.assign(candidates.size(), kInfinity);
    for (const Model& model : candidates) terms_.push_back(model.terms(rows.x.size()));
    pending_.resize(candidates.size());
    std::iota(pending_.begin(), pending_.end(), 0);
    std::ranges::stable_sort(pending_, {}, [&](std::size_t i) { return terms_[i]; });
    while (!pending_.empty()) score_family_of(pending_.back());
  }

  LeaveOneOut result;

 private:
  // Takes the candidates that lead `largest` and pass the test off the list, fewest terms first.
  template <class Test>
  std::vector<std::size_t> take_family(std::size_t largest, const Test& test) {
    std::vector<std::size_t> family;
    std::erase_if(pending_, [&](std::size_t i) {
      const bool belongs =
          i == largest ||
          (leads(candidates_[i], candidates_[largest], rows_.x.size()) && test(terms_[i]));
      if (belongs) family.push_back(i);
      return belongs;
    });
    return family;
  }

  void score_family_of(std::size_t largest) {
    Solution solution;
    try {
      solution = solve(rows_, candidates_[largest], method_, Purpose::kScores, runner_).solution;
    } catch (const RankError& error) {
      take_family(largest, [&](std::size_t terms) { return terms > error.independent_terms(); });
      return;
    }
    const auto root_mean = [&](double norm) {
      return times_power_of_two(norm / std::sqrt(solution.total_weight), solution.y_exponent);
    };
    result.resolution = 8 * kRoundoff * root_mean(std::sqrt(solution.y_squares.hi));
    const std::vector<double> effects = solution.orthonormal.effects(solution.coef);
    const HeldOutReducer found = held_out_errors(rows_, solution, effects, runner_);
    for (const std::size_t i :
         take_family(largest, [&](std::size_t terms) { return solution.basis->nests_at(terms); })) {
      if (terms_[i] >= solution.rows) break;
      const std::size_t local_terms = terms_[i] - (solution.basis->layout().cells - 1);
      const double* const lanes = &found.squared_errors[(local_terms - 1) * kMaxLanes];
      double norm = std::sqrt(std::accumulate(lanes, lanes + kMaxLanes, 0.0));
      try {
        for (const LeveredRow& levered : found.levered) {
          if (local_terms <= levered.trusted_terms) continue;
          runner_.checkpoint();
          const double error = refitted_error(rows_, levered.row, candidates_[i], method_,
                                              solution.y_exponent, runner_);
          norm = std::hypot(norm, std::sqrt(levered.weight) * error);
        }
      } catch (const RankError&) {
        break;  // a row that these terms cannot do without is needed by any more terms too
      }
      if (!std::isnan(norm)) result.scores[i] = root_mean(norm);
    }
  }

  const Rows& rows_;
  std::span<const Model> candidates_;
  Method method_;
  TaskRunner runner_;
  std::vector<std::size_t> terms_;
  std::vector<std::size_t> pending_;
};

}  // namespace

LeaveOneOut leave_one_out(const Inputs& x, const View& y, std::span<const Model> candidates,
                          const Options& options) {
  return Scorer(Rows::of(x, y, options), candidates, options).result;
}

}  // namespace leastwise
