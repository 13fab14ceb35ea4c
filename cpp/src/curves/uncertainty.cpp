// The fit's errors along its orthonormal terms are independent and of equal size. So the variance
// of anything linear in the curve is a sum of squares over those terms, in which nothing cancels.
#include "curves/uncertainty.hpp"

#include <cmath>

#include "curves/calculus.hpp"
#include "fit/exact_spline.hpp"
#include "leastwise/curve.hpp"
#include "leastwise/errors.hpp"
#include "predict/evaluate.hpp"

namespace leastwise {

using namespace detail;

namespace {

// The values of one orthonormal term after the curve's own calculus, times the noise.
std::vector<double> error_term(const CurveState& curve, std::size_t term, std::span<const double> x,
                               ParallelFor& runner) {
  runner.check_cancelled();
  const FitState& fit = curve.fit.state();
  const Deviation deviation = fit.deviation();
  std::vector<DoubleDouble> coef(fit.solution.terms());
  fit.for_errors().inverse_r.copy_row(term, coef);
  CurveState own(curve.fit, std::move(coef), deviation.exponent);
  for (const std::optional<double> start : curve.steps)
    own = start ? integral(own, *start) : derivative(own);
  std::vector<double> values = own.residuals(x, {}, runner);
  for (double& value : values) value *= deviation.value;
  return values;
}

// A derivative undoes an integral, so the steps come to some derivatives and then some integrals.
SplineQuantity quantity_of(const CurveState& curve, const SplinePosterior& posterior) {
  int derivatives = 0;
  std::vector<double> starts;
  for (const std::optional<double> start : curve.steps) {
    derivatives += !start && starts.empty() ? 1 : 0;
    if (start) starts.push_back(*start);
    if (!start && !starts.empty()) starts.pop_back();
  }
  if (derivatives > 1 || starts.size() > 1)
    throw InputError(
        "the exact smoothing spline has bands only for itself, its slope and its integral; "
        "for others give it knots, as in Smooth(100)");
  const int order = derivatives - static_cast<int>(starts.size());
  return {static_cast<SplinePosterior::Component>(SplinePosterior::kValue + order),
          starts.empty() ? std::nullopt : std::optional(starts[0]),
          std::pow(posterior.knots().x_scale * curve.axis().unit, order)};
}

}  // namespace

std::vector<double> detail::standard_errors_at(const CurveState& curve, std::span<const double> x,
                                               ParallelFor& runner) {
  std::vector<double> errors(x.size());
  if (curve.steps.empty()) {
    const Inputs points = x;
    curve.fit.state().standard_errors(curve.rows_at(points), errors, runner);
    return errors;
  }
  if (const SplinePosterior* const posterior = curve.fit.state().solution.posterior())
    return spline_errors(*posterior, quantity_of(curve, *posterior), x,
                         curve.fit.state().deviation());
  for (std::size_t term = 0; term < curve.fit.state().solution.terms(); ++term) {
    const std::vector<double> values = error_term(curve, term, x, runner);
    for (std::size_t i = 0; i < x.size(); ++i) errors[i] = std::hypot(errors[i], values[i]);
  }
  return errors;
}

double Curve::standard_error(double x) const {
  double error = 0;
  standard_errors(View(&x, 1), {&error, 1});
  return error;
}

void Curve::standard_errors(const View& x, std::span<double> out,
                            const Execution& execution) const {
  check_output_size(Rows::of_points(x), out.size());
  ParallelFor runner(execution);
  std::ranges::copy(standard_errors_at(*state_, state_->read(x), runner), out.begin());
}

std::vector<double> Curve::cov_at(const View& x, const Execution& execution) const {
  const FitState& fit = state_->fit.state();
  if (const SplinePosterior* const posterior = fit.solution.posterior())
    return spline_covariance(*posterior, quantity_of(*state_, *posterior), state_->read(x),
                             fit.deviation());
  ParallelFor runner(execution);
  return sum_of_outer_products(
      x.size(), state_->fit.state().solution.terms(),
      [&](std::size_t term) { return error_term(*state_, term, state_->read(x), runner); });
}

}  // namespace leastwise
