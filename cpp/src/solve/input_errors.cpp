#include "solve/input_errors.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "bases/newton_basis.hpp"
#include "kernels/aligned_buffer.hpp"

namespace leastwise::detail {
namespace {

// max |x·q′(x)| over the terms q and the range of x. On clustered data it is far above the terms'
// own values. Markov's inequality gives it from their values at Chebyshev points.
double steepness(const NewtonBasis& axis) {
  const NewtonForm form = axis.form();
  const auto [least, greatest] = axis.x_range();
  if (form.degree == 0 || !(least < greatest)) return 0;
  const double half = greatest / 2 - least / 2;
  const std::size_t count = 2 * form.degree + 1;
  const AlignedBuffer space(count, form.degree + 2);
  double* const x = space.column(form.degree + 1);
  for (std::size_t i = 0; i < count; ++i) {
    const double angle = std::numbers::pi * static_cast<double>(i) / static_cast<double>(count - 1);
    x[i] = least + half + half * std::cos(angle);
  }
  kernel().newton_columns(form, x, count, {space.column(0), nullptr, space.stride()});
  double most = 0;
  for (std::size_t j = 1; j <= form.degree; ++j) {
    const double size = Range::of(kernel().scan(space.column(j), count)).magnitude();
    most = std::max(most, static_cast<double>(j * j) * size);
  }
  return 2 * most * axis.x_range().magnitude() / half;
}

double steepness(const Spline& spline) {
  const std::vector<double>& knots = spline.knots();
  double gap = kInfinity;
  for (std::size_t k = 1; k < knots.size(); ++k) gap = std::min(gap, knots[k] - knots[k - 1]);
  return static_cast<double>(spline.degree() + 1) * (knots.back() - knots.front()) / gap;
}

// The norm of each term's error.
std::vector<double> term_errors(const Model& model, const Solution& solution) {
  double slope = 0;
  std::vector<const NewtonBasis*> axes;
  solution.basis->list_axes(axes);
  for (const NewtonBasis* const axis : axes) slope += solution.x_is_rounded ? steepness(*axis) : 0;
  for (const Model::Part& part : model.parts()) {
    if (const auto* const spline = std::get_if<Spline>(&part)) slope += steepness(*spline);
  }
  std::vector<RankScale> scales(solution.terms());
  solution.basis->rank_scales(solution.term_rms, scales);
  std::vector<double> errors(solution.terms());
  for (std::size_t j = 0; j < errors.size(); ++j) {
    if (solution.x_is_rounded) errors[j] = kRoundoff * (scales[j].noise + slope * scales[j].size);
    errors[j] += solution.term_error * solution.term_rms[j];
    errors[j] *= std::sqrt(solution.total_weight);
  }
  return errors;
}

}  // namespace

// To first order, errors E in A and e in y move the curve by ‖e − E·coef‖ + ‖E·R⁻¹‖·‖r‖.
void add_input_errors(const Model& model, Solution& solution, UserCoefficients& coefficients) {
  if (!solution.x_is_rounded && solution.term_error == 0 && solution.y_error == 0) return;
  const std::vector<double> errors = term_errors(model, solution);
  double moved = solution.y_error;
  for (std::size_t j = 0; j < errors.size(); ++j)
    moved += std::abs(solution.coef[j].hi) * errors[j];
  const double tilt = solution.inverse_r.amplification(errors);
  const double residual_norm = std::sqrt(solution.rss.value.hi);
  const double shift = tilt < 0.25 ? (moved + tilt * residual_norm) / (1 - tilt) : kInfinity;
  solution.curve_error += shift;
  // The residuals are those of the rows as they were read, so rounding those adds no error here.
  if (solution.term_error > 0) solution.rss.error += 2 * moved * residual_norm + shift * shift;
  solution.fits_exactly = false;
  solution.zeroed_terms = 0;
  coefficients.normwise_error = user_coefficients(solution).normwise_error;
}

}  // namespace leastwise::detail
