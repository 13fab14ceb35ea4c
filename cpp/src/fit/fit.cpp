#include "leastwise/fit.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "fit/exact_spline.hpp"
#include "fit/fit_state.hpp"
#include "leastwise/errors.hpp"
#include "model/smooths.hpp"
#include "model/terms.hpp"
#include "predict/evaluate.hpp"
#include "support/format.hpp"

namespace leastwise {

using namespace detail;

namespace {

double digits_from(double relative_error) {
  if (!(relative_error < 1)) return 0;
  return relative_error > 1e-16 ? -std::log10(relative_error) : 16;
}

double curve_error(const Solution& solution) {
  const double origin = times_power_of_two(std::abs(solution.y_origin.hi), -solution.y_exponent);
  const double rounding =
      solution.output_rounding + kRoundoff * origin * std::sqrt(solution.total_weight);
  // Constraints can hold a curve away from a y of zeros.
  return relative(solution.curve_error + rounding, solution.y_squares.hi > 0
                                                       ? solution.signal_norm()
                                                       : std::sqrt(solution.rss.value.hi));
}

}  // namespace

Deviation FitState::residual_deviation() const {
  if (adjusted.robust != Robust::kNo) {
    return {robust_noise.has_collapsed() ? robust_noise.noise : robust_noise.scale,
            -solution.w_exponent / 2};
  }
  return plain_deviation(solution, Weighting::kNone);
}

Deviation FitState::deviation() const {
  if (!adjusted.has_standard_errors) return {kNan, 0};
  if (adjusted.robust != Robust::kNo) return {robust_noise.deviation, -solution.w_exponent / 2};
  return sandwich ? Deviation{sandwich->scale, solution.y_exponent}
                  : plain_deviation(solution, weighting);
}

std::vector<double> FitState::listed(std::vector<double> values) const {
  for (const std::size_t term : unfitted_terms(model))
    values.insert(values.begin() + static_cast<std::ptrdiff_t>(term), kNan);
  return values;
}

void FitState::list_coefficients() {
  if (solution.posterior() != nullptr) listed_coef = values_at_knots(solution);
  if (!unfitted_terms(model).empty()) listed_coef = listed(coefficients.values);
}

void FitState::require_listed_terms(const char* what) const {
  if (absorbed_in(model) != nullptr)
    throw InputError(
        text("absorbed effects are kept without their uncertainty, so this fit cannot give ", what,
             "; fit them as categories"));
}

void FitState::add_effects(const Rows& rows, double sign, std::span<double> out) const {
  std::vector<double> levels(effects.empty() ? 0 : out.size());
  for (std::size_t k = 0; k < effects.size(); ++k) {
    rows.x[absorbed_in(model)->columns[k]].read(0, levels.size(), levels.data());
    for (std::size_t i = 0; i < out.size(); ++i) {
      if (!std::isnan(out[i]) && levels[i] < static_cast<double>(effects[k].size()))
        out[i] += sign * effects[k][static_cast<std::size_t>(levels[i])];
    }
  }
}

Fit::Fit(std::shared_ptr<const FitState> state) noexcept : state_(std::move(state)) {}

const Model& Fit::model() const noexcept { return state_->model; }

std::size_t Fit::inputs() const noexcept { return state_->inputs; }

std::vector<std::string> Fit::names() const {
  if (const SplinePosterior* const posterior = state_->solution.posterior())
    return names_of_smooth(input_names(state_->input_names, inputs())[posterior->knots().input],
                           coef().size());
  if (unfitted_terms(model()).empty()) return state_->term_names();
  return std::get<Composite>(model().parts()[0])
      .models[0]
      .names(input_names(state_->input_names, inputs()));
}

Method Fit::method() const noexcept { return state_->solution.method; }

Weighting Fit::weighting() const noexcept { return state_->weighting; }

std::vector<Variable> Fit::variables() const { return state_->variables(); }

std::pair<double, double> Fit::range(std::size_t input) const {
  if (input >= inputs()) throw InputError(text("the fit has no input number ", input));
  const Axis axis = state_->units.axis(input);
  const Range range = state_->solution.box[input];
  return {axis.to_user(range.min), axis.to_user(range.max)};
}

std::vector<double> Fit::coef_about(std::span<const double> centres) const {
  if (centres.size() != inputs()) {
    throw InputError(text("the fit has ", count_of(inputs(), "input"), ", but got ",
                          count_of(centres.size(), "centre")));
  }
  if (state_->solution.posterior() != nullptr) return coef();
  return state_->listed(centred_coefficients(state_->solution, centres));
}

const std::vector<double>& Fit::coef() const noexcept {
  return state_->listed_coef.empty() ? state_->coefficients.values : state_->listed_coef;
}

std::vector<double> Fit::standard_errors() const {
  if (const SplinePosterior* const posterior = state_->solution.posterior())
    return spline_errors(*posterior, {}, positions_of_knots(*posterior), state_->deviation());
  return state_->listed(detail::standard_errors(state_->for_errors(), state_->deviation()));
}

std::vector<double> Fit::cov() const {
  if (const SplinePosterior* const posterior = state_->solution.posterior())
    return spline_covariance(*posterior, {}, positions_of_knots(*posterior), state_->deviation());
  std::vector<double> fitted = covariance(state_->for_errors(), state_->deviation());
  if (state_->listed_coef.empty()) return fitted;
  const auto terms = static_cast<std::ptrdiff_t>(state_->solution.terms());
  std::vector<double> all(coef().size() * coef().size(), kNan);
  auto row = fitted.begin();
  for (std::size_t j = 0; j < coef().size(); ++j) {
    if (std::ranges::binary_search(unfitted_terms(model()), j)) continue;
    std::ranges::copy(state_->listed({row, row + terms}), &all[j * coef().size()]);
    row += terms;
  }
  return all;
}

std::vector<double> Fit::unscaled_cov() const {
  const Deviation unit{1, -state_->solution.w_exponent / 2};
  if (const SplinePosterior* const posterior = state_->solution.posterior())
    return spline_covariance(*posterior, {}, positions_of_knots(*posterior), unit);
  return covariance(state_->solution, unit);
}

std::size_t Fit::n() const noexcept { return state_->solution.rows; }

Omitted Fit::omitted() const noexcept { return state_->solution.omitted; }

std::size_t Fit::dof() const noexcept { return state_->solution.dof(); }

double Fit::edf() const noexcept { return state_->solution.effective_parameters(); }

double Fit::residual_dof() const noexcept { return state_->solution.residual_dof(); }

double Fit::rss() const noexcept { return state_->solution.rss_in_units(); }

double Fit::rss_error() const noexcept {
  const Solution& solution = state_->solution;
  return times_power_of_two(solution.rss.error, 2 * solution.y_exponent + solution.w_exponent);
}

// To six digits, or to far below the rounding of y. A dominant weight lifts that rounding above the
// residuals of the other rows, so with weights it counts only if the fit is all but exact.
bool Fit::rss_is_resolved() const noexcept {
  const Solution& solution = state_->solution;
  const double share = weighting() == Weighting::kNone ? 0x1p-116 : 0x1p-180;
  return dof() == 0 ||
         solution.rss.error <= 1e-6 * solution.rss.value.hi + share * solution.y_squares.hi;
}

double Fit::residual_sd() const noexcept {
  const auto [value, exponent] = state_->residual_deviation();
  return times_power_of_two(value, exponent + state_->solution.w_exponent / 2);
}

double Fit::total_weight() const noexcept {
  return times_power_of_two(state_->solution.total_weight, state_->solution.w_exponent);
}

double Fit::r2() const noexcept { return state_->solution.r2(); }

double Fit::digits() const noexcept {
  return digits_from(std::max(curve_error(state_->solution), state_->coefficients.normwise_error));
}

bool Fit::is_doubtful() const noexcept { return digits() < kDoubtfulDigits; }

double Fit::curve_digits() const noexcept { return digits_from(curve_error(state_->solution)); }

double Fit::coef_digits() const noexcept {
  return digits_from(state_->coefficients.normwise_error);
}

// Only cancellation counts: the rounding of y's own size is no fault of the coefficients.
double Fit::equation_digits() const noexcept {
  const Solution& solution = state_->solution;
  const double sizes = state_->coefficients.term_sizes * std::sqrt(solution.total_weight);
  const double excess = std::max(0.0, sizes - 4 * std::sqrt(solution.y_squares.hi));
  return digits_from(std::isnan(sizes) ? kInfinity
                                       : relative(kRoundoff * excess, solution.signal_norm()));
}

double Fit::operator()(double x) const {
  const Inputs point = View(&x, 1);
  const Execution execution;
  ParallelFor runner(execution);
  double y = 0;
  const Rows rows = state_->adapt(Rows::of_points(point));
  detail::evaluate(state_->solution, rows, {&y, 1}, runner);
  state_->add_effects(rows, 1, {&y, 1});
  return y;
}

Extrapolation Fit::evaluate(const Inputs& x, std::span<double> out,
                            const Execution& execution) const {
  const Rows points = state_->adapt(Rows::of_points(x));
  ParallelFor runner(execution);
  if (state_->effects.empty()) return predict(state_->solution, points, out, runner);
  detail::evaluate(state_->solution, points, out, runner);
  state_->add_effects(points, 1, out);
  return {};
}

void Fit::residuals(const Inputs& x, const View& y, std::span<double> out,
                    const Execution& execution) const {
  ParallelFor runner(execution);
  const Rows rows = state_->adapt(Rows::of(x, y, {.nan_policy = NanPolicy::kOmit}));
  detail::residuals(state_->solution, rows, out, runner);
  state_->add_effects(rows, -1, out);
}

void Fit::leverage(const Inputs& x, std::span<double> out, const Execution& execution) const {
  ParallelFor runner(execution);
  state_->require_listed_terms("leverages");
  leverages(state_->solution, state_->adapt(Rows::of_points(x)), out, runner);
  for (double& value : out) value *= state_->solution.mean_weight();
}

}  // namespace leastwise
