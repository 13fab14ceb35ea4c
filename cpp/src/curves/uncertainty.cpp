// The fit's errors along its orthonormal terms are independent and of equal size. So the variance
// of anything linear in the curve is a sum of squares over those terms, in which nothing cancels.
#include "curves/uncertainty.hpp"

#include <cmath>

#include "curves/calculus.hpp"
#include "leastwise/curve.hpp"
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

}  // namespace

std::vector<double> detail::standard_errors_at(const CurveState& curve, std::span<const double> x,
                                               ParallelFor& runner) {
  std::vector<double> errors(x.size());
  if (curve.steps.empty()) {
    const Inputs points = x;
    curve.fit.state().standard_errors(curve.rows_at(points), errors, runner);
    return errors;
  }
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
  ParallelFor runner(execution);
  return sum_of_outer_products(
      x.size(), state_->fit.state().solution.terms(),
      [&](std::size_t term) { return error_term(*state_, term, state_->read(x), runner); });
}

}  // namespace leastwise
