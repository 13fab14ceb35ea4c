#include "leastwise/curve.hpp"

#include <algorithm>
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
  if (!detail::evaluate(state_->solution, points, out, runner)) return {};
  return worst_extrapolation(fit.solution, points, runner);
}

Curve Curve::deriv(std::size_t order) const {
  if (order > kMaxDegree + 1)
    throw InputError(text("derivatives go up to order ", kMaxDegree + 1, ", got ", order));
  CurveState state = *state_;
  for (; order > 0; --order) state = derivative(state);
  return Curve(std::move(state));
}

Curve Curve::integ() const { return Curve(integral(*state_)); }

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
