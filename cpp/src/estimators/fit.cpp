// Checks the adjustments, and sends the rows to the solver that they need.
#include <cmath>
#include <utility>

#include "constrained/bounds.hpp"
#include "estimators/correlated_source.hpp"
#include "estimators/known_covariance.hpp"
#include "estimators/orthogonal_distance.hpp"
#include "estimators/robust.hpp"
#include "leastwise/errors.hpp"
#include "solve/row_source.hpp"
#include "support/format.hpp"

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

}  // namespace

Fit fit(const Inputs& x, const View& y, const Model& model, const Options& options) {
  return fit(x, y, model, options, {});
}

Fit fit(const Inputs& x, const View& y, const Model& model, const Options& options,
        const Adjustments& adjustments) {
  ParallelFor runner(options.execution);
  Rows rows = Rows::of(x, y, options);
  check_adjustments(adjustments, model.terms(rows.x.size()), options.method);
  if (adjustments.max_iterations == 0) throw InputError("max_iterations must be at least 1, got 0");
  if (adjustments.cov_y) check_cov_y(adjustments, options, rows);
  if (options.sigma_x) check_sigma_x(adjustments, *options.sigma_x, rows);
  if (adjustments.robust != Robust::kNo) check_robust(adjustments, rows);
  auto state = std::make_shared<FitState>(FitSpec::of(rows, model, options), Solved{});
  if (options.sigma_x) centre_positions(rows.x[0], state->units);
  rows.read_in(state->units);
  const auto solve_rows = [&](const Rows& weighted) {
    RowSource source(weighted, state->model, runner);
    return purpose_of(adjustments) == Purpose::kFit
               ? solve(source, options.method)
               : solve_adjusted(source, *state, adjustments, options.method, state->adjusted);
  };
  state->adjusted.robust = adjustments.robust;
  if (adjustments.cov_y) {
    fit_correlated(*state, rows, adjustments, *adjustments.cov_y, runner);
  } else if (options.sigma_x) {
    static_cast<Solved&>(*state) = fit_orthogonal_distance(
        *state, rows, *options.sigma_x, adjustments.max_iterations, solve_rows, runner);
    state->adjusted.has_sigma_x = true;
  } else if (adjustments.robust != Robust::kNo) {
    fit_robustly(*state, rows, adjustments, solve_rows, runner);
  } else {
    static_cast<Solved&>(*state) = solve_rows(rows);
  }
  return Fit(std::move(state));
}

const Adjusted& Fit::adjusted() const noexcept { return state_->adjusted; }

}  // namespace leastwise
