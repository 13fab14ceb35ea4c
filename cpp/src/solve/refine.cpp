// Iterative refinement by the corrected seminormal equations (Björck, 1987). Each pass computes
// r = y − A·coef and g = Aᵀ·W·r in double-double, and adds R⁻¹·R⁻ᵀ·g to the coefficients.
//
// The length of s = R⁻ᵀ·g is the error of the curve before the step. The step shrinks that error by
// about the loss of orthogonality, down to a floor set by the rounding of r and g.
#include "solve/refine.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace leastwise::detail {
namespace {

constexpr int kMaxPasses = 60;

// Adds these amounts of the orthonormal terms to the fit.
void add_effects(Solution& solution, const std::vector<double>& effects) {
  const std::vector<double> change = solution.inverse_r.times(effects);
  for (std::size_t j = 0; j < change.size(); ++j)
    solution.coef[j] = solution.coef[j] + to_dd(change[j]);
}

struct Step {
  double length;
  DoubleDouble gain;  // by which the sum of squared residuals fell
};

Step take_step(Solution& solution, std::span<DoubleDouble> sums, RefinementTerm* extra) {
  if (extra != nullptr) extra->adjust(solution.coef, sums);
  std::vector<double> gradient(sums.size());
  std::ranges::transform(sums, gradient.begin(), &DoubleDouble::hi);
  const std::vector<double> effects = solution.inverse_r.transposed_times(gradient);
  const double squares =
      std::transform_reduce(effects.begin(), effects.end(), effects.begin(), 0.0);
  Step step{std::sqrt(squares), to_dd(squares)};
  if (extra != nullptr) step.gain = step.gain - extra->penalty(solution.coef);
  add_effects(solution, effects);
  if (extra == nullptr) return step;
  extra->enforce(solution.coef);
  return {step.length, step.gain + extra->penalty(solution.coef)};
}

// Exact data leaves nothing but rounding in the terms that it does not need. Far from the origin
// that rounding would spread into every one of the user's coefficients. This is for full
// polynomials alone, since only for those can solve.cpp prove that the terms were unneeded.
void drop_unneeded_terms(Solution& solution) {
  const std::vector<double> effects = solution.inverse_r.effects(solution.coef);
  std::vector<double> removal(effects.size());
  for (std::size_t j = effects.size(); j-- > 0;) {
    if (std::abs(effects[j]) > solution.curve_error) break;
    removal[j] = -effects[j];
    ++solution.zeroed_terms;
  }
  add_effects(solution, removal);
  std::ranges::fill(std::span(solution.coef).subspan(solution.live_terms()), DoubleDouble{});
}

}  // namespace

UserCoefficients refine(const ResidualSource& source, Solution& solution, RefinementTerm* extra) {
  // One dominant weight inflates the bound on the output's rounding, until a pass measures it.
  const auto rounding_in_doubt = [&] {
    return source.is_weighted() && solution.output_rounding > 0x1p-44 * solution.signal_norm();
  };
  UserCoefficients coefficients;
  if (solution.method == Method::kSums) {
    coefficients = user_coefficients(solution);
    if ((coefficients.are_accepted && !rounding_in_doubt()) || !source.improves_on_sums() ||
        solution.curve_error == kInfinity)
      return coefficients;
  }

  double contraction = solution.orthogonality_loss + 4 * kRoundoff * solution.condition;
  double last_step = kInfinity;
  for (int pass = 1;; ++pass) {
    Residuals found = source.at(solution);
    const auto [step, gain] = take_step(solution, found.gradient, extra);
    const double residual_norm = std::sqrt(found.squares.hi);
    const double extra_noise = extra == nullptr ? 0 : extra->noise(solution, residual_norm);
    const double penalty = extra == nullptr ? 0 : extra->penalty(solution.coef).hi;
    const double floor = found.floor + extra_noise;
    if (step > 4 * floor) contraction = std::max(contraction, step / last_step);
    const double remainder = contraction < 0.5 ? 2 * contraction * step : kInfinity;

    solution.curve_error = remainder + floor;
    const DoubleDouble rss = found.squares - gain;
    solution.rss = {rss.hi > 0 && (solution.dof() > 0 || penalty > 0) ? rss : DoubleDouble{},
                    remainder * (step + 2 * std::min(std::sqrt(penalty), residual_norm)) +
                        found.squares_error + 4 * extra_noise * residual_norm};
    if (remainder == kInfinity)
      solution.rss.error = kInfinity;  // and not NaN, if the step was zero
    solution.output_rounding =
        std::min(kRoundoff * std::sqrt(std::max(solution.y_squares.hi, found.squares.hi)),
                 std::sqrt(found.rounding) + step);
    const bool worth_another = remainder > floor / 1024 && step < 0.75 * last_step;
    const bool finished = !worth_another || pass == kMaxPasses;
    if (finished && found.misfit <= kExactMisfit && remainder < kInfinity) {
      solution.fits_exactly = true;
      if (solution.rss.value.hi <= solution.rss.error) solution.rss.value = {};
      if (solution.basis->is_full_polynomial() && extra == nullptr) drop_unneeded_terms(solution);
    }
    coefficients = user_coefficients(solution);
    const bool measured = step * step <= found.rounding || !rounding_in_doubt();
    if (finished || (measured && coefficients.are_accepted)) return coefficients;
    last_step = step;
  }
}

}  // namespace leastwise::detail
