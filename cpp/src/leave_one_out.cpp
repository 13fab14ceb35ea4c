// One pass scores every leading part of a model by the identity e = r / (1 − h). Rows whose
// leverage h is near one would lose digits that way, and are really refitted: since the leverages
// sum to the number of terms, there are hardly more such rows than terms.
#include "leastwise/leave_one_out.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "design_buffer.hpp"
#include "engine.hpp"
#include "leastwise/errors.hpp"
#include "reduce.hpp"

namespace leastwise {
namespace {

using namespace detail;

// Leverages are computed in float64, and so lose as many digits as the basis' condition has.
constexpr double kMaxCondition = 1e5;

struct LeveredRow {
  std::size_t row;
  std::size_t trusted_terms;  // models with more terms than this need the refit
  double x;
  double y;  // in the solution's units, like the weight
  double weight;
};

class HeldOutReducer {
 public:
  HeldOutReducer(const Solution& solution, const std::vector<double>& effects, std::size_t capacity)
      : squared_errors(solution.terms() * kMaxLanes),
        solution_(solution),
        effects_(effects),
        design_(*solution.basis, capacity, true),
        row_values_(capacity, 3),
        scratch_(2 * solution.terms() * kRowPadding, 1) {}

  void add(const Block& block) {
    const Design design = design_.fill(block);
    const Target target{block.y.values, power_of_two(-solution_.y_exponent), 0};
    const Weights weights = block.weights_in(solution_.w_exponent);
    kernel().residuals(design, solution_.coef.data(), target, row_values_.pair_at(0));
    double* const trusted = row_values_.column(2);
    const bool any_levered =
        kernel().add_held_out_errors({.design = design,
                                      .weights = weights,
                                      .residuals = row_values_.column(0),
                                      .orthonormal = solution_.orthonormal.row(0),
                                      .effects = effects_.data(),
                                      .scratch = scratch_.column(0),
                                      .squared_errors = squared_errors.data(),
                                      .trusted_terms = trusted});
    for (std::size_t i = 0; any_levered && i < block.rows; ++i) {
      const auto trusted_terms = static_cast<std::size_t>(trusted[i]);
      if (trusted_terms == design.terms) continue;
      levered.push_back({block.source_row(i), trusted_terms, block.x[0].values[i],
                         target.y[i] * target.scale,
                         weights.hi == nullptr ? 1 : weights.hi[i] * weights.scale});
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
  const std::vector<double>& effects_;
  DesignBuffer design_;
  Scratch row_values_;
  Scratch scratch_;
};

Polynomial leading_terms(const Polynomial& model, std::size_t terms) {
  return Polynomial(static_cast<std::int64_t>(terms) - (model.intercept() ? 1 : 0),
                    model.intercept());
}

// The fit of as many leading terms as the data can tell apart, if any.
std::optional<Solution> largest_fit(const Rows& rows, const Polynomial& model, Method method,
                                    TaskRunner& runner) {
  for (std::size_t terms = std::min(model.terms(), rows.size()); terms > 0;) {
    try {
      return solve(rows, leading_terms(model, terms), method, runner, kMaxCondition).solution;
    } catch (const RankError& error) {
      terms = std::min(terms - 1, error.independent_terms());
    }
  }
  return std::nullopt;
}

// The row's error when it is predicted from the others, in units of 2^y_exponent.
double refitted_error(Rows rows, const Polynomial& model, const LeveredRow& levered, int y_exponent,
                      Method method, TaskRunner& runner) {
  rows.held_out = levered.row;
  rows.all_usable = false;
  const Solution refit = solve(rows, model, method, runner).solution;
  const Column x{&levered.x, {}};
  DesignBuffer design(*refit.basis, 1, true);
  const Scratch residual(1, 2);
  const double ratio = power_of_two(y_exponent - refit.y_exponent);
  kernel().residuals(design.fill({.rows = 1, .x = {&x, 1}}), refit.coef.data(),
                     {&levered.y, ratio, 0}, residual.pair_at(0));
  return *residual.column(0) / ratio;
}

}  // namespace

LeaveOneOut leave_one_out(const Inputs& x, const View& y, const Polynomial& model,
                          const Options& options) {
  Rows rows = Rows::of(x, y, options);
  TaskRunner runner(options.execution);
  LeaveOneOut result{.scores = std::vector<double>(model.terms(), kInfinity)};
  const std::optional<Solution> solution = largest_fit(rows, model, options.method, runner);
  if (!solution) return result;
  rows.all_usable = solution->rows == rows.size();

  const std::vector<double> effects = solution->orthonormal.effects(solution->coef);
  const auto width = static_cast<double>(solution->terms());
  const Pace pace{DesignBuffer::cached_rows(solution->terms()), 0.5 + width * (0.4 + width / 100)};
  const HeldOutReducer found = reduce(rows, runner, pace, [&] {
    return HeldOutReducer(*solution, effects, std::min(pace.block_rows, rows.size()));
  });

  const auto root_mean = [&](double norm) {
    return times_power_of_two(norm / std::sqrt(solution->total_weight), solution->y_exponent);
  };
  result.resolution = 8 * kRoundoff * root_mean(std::sqrt(solution->y_squares.hi));
  try {
    for (std::size_t terms = 1; terms <= solution->terms() && terms < solution->rows; ++terms) {
      const double* const lanes = &found.squared_errors[(terms - 1) * kMaxLanes];
      double norm = std::sqrt(std::accumulate(lanes, lanes + kMaxLanes, 0.0));
      for (const LeveredRow& levered : found.levered) {
        if (terms <= levered.trusted_terms) continue;
        runner.checkpoint();
        const double error = refitted_error(rows, leading_terms(model, terms), levered,
                                            solution->y_exponent, options.method, runner);
        norm = std::hypot(norm, std::sqrt(levered.weight) * error);
      }
      if (!std::isnan(norm)) result.scores[terms - 1] = root_mean(norm);
    }
  } catch (const RankError&) {
    return result;  // a row that these terms cannot do without is needed by any more terms too
  }
  return result;
}

}  // namespace leastwise
