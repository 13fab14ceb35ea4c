// The uncertainty of a fit's curve and of its harmonics, and the test of its known uncertainties.
#include <cmath>

#include "fit/exact_spline.hpp"
#include "fit/fit_state.hpp"
#include "leastwise/distributions.hpp"
#include "leastwise/errors.hpp"
#include "model/expansion.hpp"
#include "predict/evaluate.hpp"
#include "support/format.hpp"
#include "support/matrix.hpp"

namespace leastwise {

using namespace detail;

void FitState::standard_errors(const Rows& points, std::span<double> out,
                               ParallelFor& runner) const {
  require_listed_terms("the uncertainty of a prediction");
  leverages(for_errors(), points, out, runner);
  const double scale = times_power_of_two(deviation().value, deviation().exponent);
  for (double& value : out) value = std::sqrt(value) * scale;
}

std::vector<double> detail::sum_of_outer_products(
    std::size_t points, std::size_t terms,
    const std::function<std::vector<double>(std::size_t)>& values_of) {
  if (points > kMaxCovarianceRows)
    throw InputError(
        text("a covariance takes up to ", kMaxCovarianceRows, " points, got ", points));
  std::vector<double> sum(points * points);
  for (std::size_t term = 0; term < terms; ++term) {
    const std::vector<double> values = values_of(term);
    for (std::size_t i = 0; i < points; ++i)
      add_multiple(std::span(sum).subspan(i * points, points), values[i], values);
  }
  return sum;
}

double Fit::standard_error(double x) const {
  double error = 0;
  standard_errors(View(&x, 1), {&error, 1});
  return error;
}

void Fit::standard_errors(const Inputs& x, std::span<double> out,
                          const Execution& execution) const {
  ParallelFor runner(execution);
  state_->standard_errors(state_->adapt(Rows::of_points(x)), out, runner);
}

std::vector<double> Fit::cov_at(const Inputs& x, const Execution& execution) const {
  ParallelFor runner(execution);
  const Rows points = state_->adapt(Rows::of_points(x));
  const Deviation deviation = state_->deviation();
  state_->require_listed_terms("the uncertainty of a prediction");
  if (const SplinePosterior* const posterior = state_->solution.posterior()) {
    std::vector<double> at(points.size());
    points.x[posterior->knots().input].read(0, at.size(), at.data());
    return spline_covariance(*posterior, {}, at, deviation);
  }
  Solution orthonormal_term(ColumnStats{}, state_->solution.basis);
  orthonormal_term.box = state_->solution.box;
  orthonormal_term.y_exponent = deviation.exponent;
  return sum_of_outer_products(points.size(), state_->solution.terms(), [&](std::size_t term) {
    runner.check_cancelled();
    state_->for_errors().inverse_r.copy_row(term, orthonormal_term.coef);
    std::vector<double> values(points.size());
    detail::evaluate(orthonormal_term, points, values, runner);
    for (double& value : values) value *= deviation.value;
    return values;
  });
}

double Fit::noise_sd() const noexcept {
  return adjusted().robust == Robust::kNo ? residual_sd() : state_->robust_noise.noise;
}

double Fit::common_sigma() const noexcept {
  const Solution& solution = state_->solution;
  if (weighting() != Weighting::kSigma || adjusted().has_sigma_x ||
      !(solution.least_weight > (1 - 1e-12) * solution.mean_weight()))
    return kNan;
  return times_power_of_two(1 / std::sqrt(solution.least_weight), -solution.w_exponent / 2);
}

double Fit::chi2() const noexcept { return weighting() == Weighting::kSigma ? rss() : kNan; }

double Fit::chi2_p() const noexcept { return chi_squared_tail(chi2(), residual_dof()); }

// a·sin θ + b·cos θ is A·cos(θ − φ) with a = A·sin φ and b = A·cos φ.
std::vector<Harmonic> Fit::harmonics() const {
  const Solution& solution = state_->for_errors();
  const std::vector<double>& values = state_->coefficients.values;
  const Deviation deviation = state_->deviation();
  const double noise = times_power_of_two(deviation.value, deviation.exponent);
  std::vector<std::size_t> internal(solution.terms());
  for (std::size_t j = 0; j < internal.size(); ++j) internal[solution.basis->user_position(j)] = j;
  std::vector<Harmonic> found;
  const Expansion expansion = expand(model(), inputs());
  for (std::size_t family = 0; family < expansion.families.size(); ++family) {
    const auto* const fourier = std::get_if<Fourier>(&expansion.families[family].part);
    const std::vector<std::size_t> positions = expansion.positions_of(family);
    for (std::size_t k = 0; fourier != nullptr && k < fourier->harmonics(); ++k) {
      const std::size_t sine = positions[2 * k];
      const std::size_t cosine = positions[2 * k + 1];
      if (std::max(sine, cosine) == values.size()) continue;
      const double amplitude = std::hypot(values[sine], values[cosine]);
      const double phase = std::atan2(values[sine], values[cosine]);
      double along = 0;
      double across = 0;
      for (std::size_t j = 0; j < solution.terms(); ++j) {
        const double a = solution.inverse_r.at(j, internal[sine]).hi;
        const double b = solution.inverse_r.at(j, internal[cosine]).hi;
        along = std::hypot(along, a * std::sin(phase) + b * std::cos(phase));
        across = std::hypot(across, a * std::cos(phase) - b * std::sin(phase));
      }
      const double unit = fourier->quantity() == Quantity::kNumber
                              ? 1
                              : state_->units.axis(expansion.families[family].input).unit;
      found.push_back({fourier->period() / unit, k + 1, amplitude, phase, along * noise,
                       across * noise / amplitude});
    }
  }
  return found;
}

}  // namespace leastwise
