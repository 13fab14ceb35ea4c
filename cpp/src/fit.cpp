#include "leastwise/fit.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "engine.hpp"
#include "evaluate.hpp"
#include "leastwise/errors.hpp"
#include "terms.hpp"
#include "text.hpp"

namespace leastwise {

using namespace detail;

struct detail::FitState : Solved {
  Model model;
  std::size_t inputs;
  std::vector<std::string> input_names;
  bool sigma_known;
};

namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

double digits_from(double relative_error) {
  if (!(relative_error < 1)) return 0;
  return relative_error > 1e-16 ? -std::log10(relative_error) : 16;
}

double curve_error(const Solution& solution) {
  return relative(solution.curve_error + solution.output_rounding, solution.signal_norm());
}

Deviation residual_deviation(const Solution& solution) {
  const auto dof = static_cast<double>(solution.dof());
  return {dof > 0 ? std::sqrt(solution.rss.value.hi / dof) : kNan, solution.y_exponent};
}

Deviation deviation(const FitState& state) {
  return state.sigma_known ? Deviation{1, -state.solution.w_exponent / 2}
                           : residual_deviation(state.solution);
}

}  // namespace

Fit fit(const Inputs& x, const View& y, const Model& model, const Options& options) {
  TaskRunner runner(options.execution);
  return Fit(std::make_shared<const FitState>(
      FitState{solve(Rows::of(x, y, options), model, options.method, Purpose::kFit, runner), model,
               x.columns().size(), options.input_names, options.sigma.has_value()}));
}

Fit::Fit(std::shared_ptr<const FitState> state) noexcept : state_(std::move(state)) {}

const Model& Fit::model() const noexcept { return state_->model; }

std::size_t Fit::inputs() const noexcept { return state_->inputs; }

std::vector<std::string> Fit::names() const {
  return model().names(input_names(state_->input_names, inputs()));
}

Method Fit::method() const noexcept { return state_->solution.method; }

const std::vector<double>& Fit::coef() const noexcept { return state_->coefficients.values; }

std::vector<double> Fit::standard_errors() const {
  return detail::standard_errors(state_->solution, deviation(*state_));
}

std::vector<double> Fit::cov() const { return covariance(state_->solution, deviation(*state_)); }

std::vector<double> Fit::unscaled_cov() const {
  return covariance(state_->solution, {1, -state_->solution.w_exponent / 2});
}

std::size_t Fit::n() const noexcept { return state_->solution.rows; }

std::size_t Fit::dof() const noexcept { return state_->solution.dof(); }

double Fit::rss() const noexcept { return state_->solution.rss_in_units(); }

double Fit::residual_sd() const noexcept {
  const auto [value, exponent] = residual_deviation(state_->solution);
  return times_power_of_two(value, exponent + state_->solution.w_exponent / 2);
}

double Fit::r2() const noexcept {
  const Solution& solution = state_->solution;
  const Pair total = solution.spans_constant ? solution.spread.value : solution.y_squares;
  if (!(total.hi > 0)) return kNan;
  if (solution.spans_constant && solution.terms() == 1) return 0;
  return std::max(0.0, rounded((total - solution.rss.value) / total));
}

double Fit::digits() const noexcept {
  return digits_from(std::max(curve_error(state_->solution), state_->coefficients.normwise_error));
}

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
  double y = 0;
  evaluate(View(&x, 1), {&y, 1});
  return y;
}

void Fit::evaluate(const Inputs& x, std::span<double> out, const Execution& execution) const {
  if (x.columns().size() != inputs()) {
    throw InputError(text("the model was fitted to ", count_of(inputs(), "input"), ", but x has ",
                          x.columns().size()));
  }
  detail::evaluate(state_->solution, x, out, execution);
}

}  // namespace leastwise
