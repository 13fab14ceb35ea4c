#include "leastwise/curve.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "bases/newton_basis.hpp"
#include "curves/calculus.hpp"
#include "curves/newton_algebra.hpp"
#include "leastwise/errors.hpp"
#include "predict/evaluate.hpp"
#include "support/format.hpp"

namespace leastwise {

using namespace detail;

Curve::Curve(const Fit& fit) : state_(std::make_shared<const CurveState>(fit)) {}

Curve::Curve(CurveState state) : state_(std::make_shared<const CurveState>(std::move(state))) {}

double Curve::operator()(double x) const {
  double y = 0;
  evaluate(View(&x, 1), {&y, 1});
  return y;
}

Extrapolation Curve::evaluate(const View& x, std::span<double> out,
                              const Execution& execution) const {
  const Inputs inputs = x;
  const FitState& fit = state_->fit.state();
  const Rows points = fit.adapt(Rows::of_points(inputs));
  ParallelFor runner(execution);
  const bool has_outsider = detail::evaluate(state_->solution, points, out, runner);
  return worst_extrapolation(fit.solution, points, has_outsider, runner);
}

Curve Curve::deriv(std::size_t order) const {
  if (order > kMaxDegree + 1)
    throw InputError(text("derivatives go up to order ", kMaxDegree + 1, ", got ", order));
  CurveState state = *state_;
  for (; order > 0; --order) state = derivative(state);
  return Curve(std::move(state));
}

Curve Curve::integ() const { return Curve(integral(*state_, state_->solution.box[0].min)); }

Curve Curve::integ(const View& start) const {
  const std::vector<double> x = state_->read(start);
  if (x.size() != 1 || !std::isfinite(x[0])) throw InputError("start must be one finite value");
  return Curve(integral(*state_, x[0]));
}

Curve Curve::within(double lower, double upper) const {
  const std::array ends{lower, upper};
  return within(View(ends));
}

Curve Curve::within(const View& ends) const {
  const std::vector<double> x = state_->read(ends);
  if (x.size() != 2)
    throw InputError(text("within must be a pair of ends, got ", count_of(x.size(), "value")));
  CurveState state = *state_;
  const Range domain = state.domain();
  Range& range = state.range;
  if (std::isfinite(x[0])) range = {std::max(x[0], domain.min), std::max(x[0], range.max)};
  if (std::isfinite(x[1])) range = {std::min(x[1], range.min), std::min(x[1], domain.max)};
  if (x[0] > x[1] || x[0] > domain.max || x[1] < domain.min) {
    throw InputError(text("within holds no x at which the curve is defined: it runs from ",
                          state.axis().describe(x[0]), " to ", state.axis().describe(x[1])));
  }
  state.is_open = {state.is_open[0] && !std::isfinite(x[0]),
                   state.is_open[1] && !std::isfinite(x[1])};
  return Curve(std::move(state));
}

double Curve::series_digits() const {
  const CurveState curve(state_->fit);
  const Solution& fitted = curve.fit.state().solution;
  std::vector<double> x(2 * fitted.terms() + 1);
  for (std::size_t i = 0; i < x.size(); ++i)
    x[i] = std::lerp(curve.range.min, curve.range.max,
                     static_cast<double>(i) / static_cast<double>(x.size() - 1));
  const Execution execution;
  ParallelFor runner(execution);
  const std::vector<double> values = curve.residuals(x, {}, runner);
  const double size =
      times_power_of_two(
          std::sqrt(std::max(fitted.y_squares.hi, fitted.rss.value.hi) / fitted.total_weight),
          fitted.y_exponent) +
      std::abs(fitted.y_origin.hi);
  const double swing = Range::of(kernel().scan(values.data(), values.size())).magnitude();
  return swing > size ? std::max(0.0, 16 - std::log10(swing / size)) : 16;
}

std::vector<double> Curve::powers_about(double centre, double scale) const {
  const auto is_polynomial = [](const Piece& piece) { return piece.as<NewtonBasis>() != nullptr; };
  if (state_->pieces.empty() || !std::ranges::all_of(state_->pieces, is_polynomial))
    throw InputError("the curve is not a polynomial: its model has other terms");
  if (!std::isfinite(centre) || !std::isnormal(scale))
    throw InputError(text("cannot expand about ", centre, " with a scale of ", scale));
  const Axis axis = state_->axis();
  std::vector<DoubleDouble> sum;
  for (const Piece& piece : state_->pieces) {
    const NewtonBasis& newton = *piece.as<NewtonBasis>();
    const NewtonForm form = newton.form();
    const std::vector<double> zeros(form.degree);
    const std::vector<double> ones(form.degree, 1.0);
    const std::vector<DoubleDouble> coef = newton_rewritten(
        form, newton.with_constant(piece.coef), {form.degree, 1, zeros.data(), ones.data()},
        to_dd(axis.unit * form.x_scale) / to_dd(scale),
        scaled(two_prod(centre, axis.unit) - to_dd(axis.origin), form.x_scale));
    sum.resize(std::max(sum.size(), coef.size()));
    for (std::size_t j = 0; j < coef.size(); ++j) sum[j] = sum[j] + coef[j];
  }
  return state_->in_units(sum);
}

}  // namespace leastwise
