// Checks the adjustments, and sends the rows to the solver that they need.
#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "constrained/bounds.hpp"
#include "estimators/absorb.hpp"
#include "estimators/correlated_source.hpp"
#include "estimators/known_covariance.hpp"
#include "estimators/orthogonal_distance.hpp"
#include "estimators/robust.hpp"
#include "estimators/sandwich.hpp"
#include "leastwise/errors.hpp"
#include "model/smooths.hpp"
#include "model/terms.hpp"
#include "smoothing/fit_smooth.hpp"
#include "solve/row_source.hpp"
#include "support/format.hpp"
#include "support/iota.hpp"

namespace leastwise {
namespace {

using namespace detail;

void check_robust(const Adjustments& adjustments, const Rows& rows) {
  if (adjustments.has_ridge()) throw InputError("robust and ridge cannot be combined");
  if (!adjustments.bounds.empty()) throw InputError("bounds and robust cannot be combined");
  if (rows.weighting != Weighting::kNone && rows.weighting != Weighting::kRelative) {
    throw InputError(
        "robust and sigma cannot be combined, since a robust fit estimates the noise; give "
        "weights of 1/sigma²");
  }
  if (rows.relay != nullptr)
    throw InputError("a robust fit takes medians over the rows, so it needs them in memory");
}

void check_cov_y(const Adjustments& adjustments, const Options& options, const Rows& rows) {
  if (rows.weights != nullptr)
    throw InputError("cov_y holds the variances of y, so give neither weights nor sigma with it");
  if (options.sigma_x) throw InputError("cov_y and sigma_x cannot be combined");
  if (adjustments.robust != Robust::kNo) throw InputError("cov_y and robust cannot be combined");
  if (adjustments.choose_ridge)
    throw InputError("cov_y and ridge='loo' cannot be combined; give a number");
  if (rows.relay != nullptr)
    throw InputError("cov_y ties all the rows together, so it needs them in memory");
}

void check_sigma_x(const Adjustments& adjustments, const View& sigma_x, const Rows& rows) {
  if (rows.weighting != Weighting::kSigma)
    throw InputError("sigma_x needs sigma, the standard deviations of y");
  if (rows.x.size() != 1)
    throw InputError(text("sigma_x is for a curve of one input, but x has ", rows.x.size()));
  const Quantity given = sigma_x.quantity();
  if (given == Quantity::kTime ||
      (given == Quantity::kDuration && rows.x[0].quantity() == Quantity::kNumber))
    throw InputError(
        text("sigma_x must be numbers, or durations if x is times, got ", name_of(given)));
  if (adjustments.robust != Robust::kNo) throw InputError("sigma_x and robust cannot be combined");
  if (adjustments.has_ridge()) throw InputError("sigma_x and ridge cannot be combined");
  if (rows.relay != nullptr)
    throw InputError("a fit with sigma_x moves each row, so it needs them in memory");
}

void check_sandwich(const Adjustments& adjustments, const Options& options, const Model& model,
                    std::size_t terms) {
  const CovType kind = adjustments.cov_type;
  if (options.clusters ? kind != CovType::kClassical && kind != CovType::kCluster
                       : kind == CovType::kCluster)
    throw InputError("clusters have a covariance of their own: give them with no other cov_type");
  if (adjustments.robust != Robust::kNo || adjustments.cov_y || options.sigma_x ||
      adjustments.has_ridge())
    throw InputError(
        "cov_type and cluster cannot be combined with robust, ridge, cov_y or sigma_x");
  if (absorbed_in(model) != nullptr && (kind == CovType::kHc2 || kind == CovType::kHc3))
    throw InputError(
        "HC2 and HC3 need the leverage of absorbed effects, which is not kept; use HC1 or "
        "clusters");
  if (terms > kMaxSandwichTerms)
    throw InputError(text("cov_type and cluster take up to ", kMaxSandwichTerms,
                          " terms, but the model has ", terms));
}

void fit_correlated(FitState& state, Rows rows, const Adjustments& adjustments,
                    const Inputs& covariance, ParallelFor& runner) {
  const std::vector<double> deviations = deviations_from(covariance.columns(), rows.size());
  for (std::size_t row = 0; rows.nan_policy == NanPolicy::kRaise && row < rows.size(); ++row) {
    if (std::isnan(deviations[row]))
      throw InputError(text("cov_y has a missing value (NaN) at row ", row));
  }
  const View sigma = deviations;
  rows.weights = &sigma;
  rows.weighting = state.weighting = Weighting::kSigma;
  CorrelatedSource source(rows, covariance.columns(), state.model, purpose_of(adjustments), runner);
  static_cast<Solved&>(state) =
      solve_adjusted(source, state, adjustments, Method::kAuto, state.adjusted);
  if (state.solution.basis->layout().cells > 1)
    state.solution.inverse_r = state.solution.inverse_r.as_banded();
  state.adjusted.has_cov_y = true;
}

Fit fit_every_term(const Inputs& x, const View& y, const Model& model, const Options& options,
                   const Adjustments& adjustments) {
  ParallelFor runner(options.execution);
  Rows rows = Rows::of(x, y, options);
  check_adjustments(adjustments, model.terms(rows.x.size()), options.method);
  if (adjustments.max_iterations == 0) throw InputError("max_iterations must be at least 1, got 0");
  if (adjustments.cov_y) check_cov_y(adjustments, options, rows);
  if (options.sigma_x) check_sigma_x(adjustments, *options.sigma_x, rows);
  if (adjustments.robust != Robust::kNo) check_robust(adjustments, rows);
  const bool has_sandwich = options.clusters || adjustments.cov_type != CovType::kClassical;
  if (has_sandwich) check_sandwich(adjustments, options, model, model.terms(rows.x.size()));
  if (absorbed_in(model) != nullptr) check_absorbed(adjustments, options);
  check_smooths(model, adjustments, options);
  auto state = std::make_shared<FitState>(FitSpec::of(rows, model, options), Solved{});
  if (options.sigma_x) centre_positions(rows.x[0], state->units);
  rows.read_in(state->units);
  std::vector<double> held_lam;
  const auto solve_rows = [&](const Rows& weighted) {
    if (has_smooth(model)) return fit_smooths(weighted, state->model, held_lam, runner);
    RowSource source(weighted, state->model, runner);
    return purpose_of(adjustments) == Purpose::kFit
               ? solve(source, options.method)
               : solve_adjusted(source, *state, adjustments, options.method, state->adjusted);
  };
  state->adjusted.robust = adjustments.robust;
  std::vector<LevelEffects> effects;
  if (absorbed_in(model) != nullptr) {
    effects = fit_absorbed(*state, rows, runner);
  } else if (adjustments.cov_y) {
    fit_correlated(*state, rows, adjustments, *adjustments.cov_y, runner);
  } else if (options.sigma_x) {
    static_cast<Solved&>(*state) = fit_orthogonal_distance(
        *state, rows, *options.sigma_x, adjustments.max_iterations, solve_rows, runner);
    state->adjusted.has_sigma_x = true;
  } else if (adjustments.robust != Robust::kNo) {
    fit_robustly(*state, rows, adjustments, solve_rows, held_lam, runner);
  } else {
    static_cast<Solved&>(*state) = solve_rows(rows);
  }
  if (has_sandwich) add_sandwich(*state, rows, effects, options, adjustments, runner);
  state->list_coefficients();
  return Fit(std::move(state));
}

// Of each set of dependent terms the last goes, which leaves those that R would keep. With fewer
// rows than terms, the later terms wait until an earlier one has gone.
Fit fit_independent_terms(const Inputs& x, const View& y, const Model& given,
                          const Options& options, const Adjustments& adjustments) {
  if (!adjustments.bounds.empty())
    throw InputError("bounds and dropping dependent terms cannot be combined");
  const Model model = bound_to(given, options.input_names);
  const std::vector<std::size_t> all = iota(model.terms(x.columns().size()));
  std::vector<std::size_t> candidates = all;
  for (std::size_t most = all.size();;) {
    const std::vector<std::size_t> kept(
        candidates.begin(),
        candidates.begin() + static_cast<std::ptrdiff_t>(std::min(most, candidates.size())));
    Composite reduced{Composite::Kind::kWithNan, {model}, {}};
    std::ranges::set_difference(all, kept, std::back_inserter(reduced.positions));
    try {
      return fit_every_term(x, y, reduced.positions.empty() ? model : reduced, options,
                            adjustments);
    } catch (const RankError& error) {
      for (const std::size_t term : error.dependent_terms()) std::erase(candidates, kept[term]);
      if (error.dependent_terms().empty() && has_smooth(model)) throw;
      if (error.dependent_terms().empty())
        most = error.independent_terms() < kept.size() ? error.independent_terms() : 0;
      if (most == 0 || candidates.empty()) throw;
    }
  }
}

}  // namespace

Fit fit(const Inputs& x, const View& y, const Model& model, const Options& options) {
  return fit_every_term(x, y, model, options, {});
}

Fit fit(const Inputs& x, const View& y, const Model& model, const Options& options,
        const Adjustments& adjustments) {
  return (adjustments.drop_dependent ? fit_independent_terms : fit_every_term)(x, y, model, options,
                                                                               adjustments);
}

const Adjusted& Fit::adjusted() const noexcept { return state_->adjusted; }

}  // namespace leastwise
