#include "solve/coefficients.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

namespace leastwise::detail {
namespace {

// Beyond this many terms, rewriting all of R⁻¹ costs more than a loose bound does.
constexpr std::size_t kMaxTermsForTightBounds = 64;

// The sensitivities of the internal coefficients, times the curve's error. Rewriting these in the
// user's terms is cheap, but ignores all cancellation.
void set_loose_bounds(const Solution& solution, std::span<double> bounds) {
  const InverseR& inverse = solution.inverse_r;
  for (std::size_t j = 0; j < solution.live_terms(); ++j) {
    const double* const row = inverse.row(j);
    for (std::size_t i = inverse.first(j); i <= j; ++i) bounds[i] += row[i] * row[i];
  }
  for (double& bound : bounds) bound = std::sqrt(bound) * solution.curve_error;
}

UserCoefficients rewrite(const Solution& solution, bool tight, Centres centres = {}) {
  const std::size_t terms = solution.terms();
  std::vector<DoubleDouble> coef(terms);
  std::ranges::copy(solution.coef, coef.begin());
  solution.add_offset(coef);
  solution.add_origin(coef);
  std::vector<double> bounds(terms);
  if (!tight) set_loose_bounds(solution, bounds);
  const double expansion_rounding = 4 * kDdRoundoff * static_cast<double>(terms);
  for (std::size_t j = 0; j < terms; ++j) bounds[j] += expansion_rounding * std::abs(coef[j].hi);
  solution.basis->to_user(coef, bounds, centres);
  if (tight) {
    const std::vector<double> norms = sensitivities(solution, solution.live_terms());
    for (std::size_t j = 0; j < terms; ++j) bounds[j] += norms[j] * solution.curve_error;
  }

  std::vector<UserTerm> described(solution.terms());
  solution.basis->describe(solution.term_rms, described);
  const std::span pins = centres.empty() ? solution.pins : std::span<const PinnedCoefficient>();
  for (const PinnedCoefficient& pin : pins) {
    const int exponent = solution.y_exponent + described[pin.term].exponent;
    coef[pin.term] = to_dd(times_power_of_two(pin.value, -exponent));
    bounds[pin.term] = 0;
  }
  // A lower bound on max(‖y‖, |c|·‖column|), as a root mean square. Most fits never need it.
  std::optional<double> largest;
  const double y_rms = std::sqrt(solution.y_squares.hi / solution.total_weight);
  const auto find_largest = [&] {
    double most = y_rms;
    for (std::size_t j = 0; j < terms; ++j) {
      const double certain = (std::abs(coef[j].hi) - bounds[j]) * described[j].least;
      if (certain > most && certain < kInfinity) most = certain;
    }
    return most;
  };
  const Acceptance<double> rule = solution.acceptance();
  UserCoefficients result{.values = std::vector<double>(terms),
                          .are_accepted = rule.accepts_curve()};
  for (std::size_t j = 0; j < terms; ++j) {
    double value = rounded(coef[j]);
    double error = bounds[j];
    result.are_accepted = result.are_accepted &&
                          rule.accepts_coefficient(value, error, y_rms / described[j].greatest);
    // In an exact fit, what cannot be told from zero is zero.
    if (solution.fits_exactly && std::abs(value) <= error && error < kInfinity) {
      error += std::abs(value);
      value = 0;
    }
    const int exponent = solution.y_exponent + described[j].exponent;
    const double in_units = times_power_of_two(value, exponent);
    result.values[solution.basis->user_position(j)] = in_units;
    if (!std::isnormal(in_units))
      error += std::abs(times_power_of_two(in_units, -exponent) - value);
    if (value != 0) result.term_sizes += std::abs(value) * described[j].greatest;
    // Past the twentieth digit, neither measure can matter.
    if (error <= 0x1p-70 * std::abs(value) && error < kInfinity) continue;
    if (!largest) largest = find_largest();
    const double against_itself = relative(error, std::max(std::abs(value) - error, 0.0));
    const double against_all = error == 0 ? 0 : relative(error * described[j].greatest, *largest);
    result.normwise_error = std::max(result.normwise_error, std::min(against_itself, against_all));
  }
  // In the solution's units they may have underflowed.
  for (const PinnedCoefficient& pin : pins)
    result.values[solution.basis->user_position(pin.term)] = pin.value;
  result.normwise_error += 2 * kRoundoff;
  return result;
}

}  // namespace

std::vector<double> sensitivities(const Solution& solution, std::size_t count) {
  std::vector<double> norms(solution.terms());
  for_each_orthonormal_term(solution, count, [&](std::span<const DoubleDouble> coef) {
    for (std::size_t i = 0; i < coef.size(); ++i) norms[i] += rounded(coef[i]) * rounded(coef[i]);
  });
  for (double& norm : norms) norm = std::sqrt(norm);
  const auto is_ordinary = [](double norm) { return norm > 0x1p-450 && norm < 0x1p450; };
  if (std::cmp_equal(std::ranges::count_if(norms, is_ordinary),
                     norms.size() - solution.pins.size()))
    return norms;
  // Some squares may have left the range of float64.
  std::ranges::fill(norms, 0.0);
  for_each_orthonormal_term(solution, count, [&](std::span<const DoubleDouble> coef) {
    for (std::size_t i = 0; i < coef.size(); ++i) {
      if (coef[i].hi != 0) norms[i] = std::hypot(norms[i], rounded(coef[i]));
    }
  });
  return norms;
}

double relative(double error, double size) {
  if (error == 0) return 0;
  const double ratio = error / size;
  return std::isnan(ratio) ? kInfinity : ratio;
}

UserCoefficients user_coefficients(const Solution& solution) {
  UserCoefficients result = rewrite(solution, false);
  if (result.are_accepted || solution.terms() > kMaxTermsForTightBounds) return result;
  return rewrite(solution, true);
}

std::vector<double> centred_coefficients(const Solution& solution, Centres centres) {
  return rewrite(solution, false, centres).values;
}

Deviation plain_deviation(const Solution& solution, Weighting weighting) {
  if (weighting == Weighting::kSigma) return {1, -solution.w_exponent / 2};
  const double dof = solution.residual_dof();
  return {dof > 0 ? std::sqrt(solution.rss.value.hi / dof) : kNan, solution.y_exponent};
}

std::vector<double> standard_errors(const Solution& solution, Deviation deviation) {
  const std::vector<double> norms = sensitivities(solution, solution.terms());
  std::vector<UserTerm> described(solution.terms());
  solution.basis->describe(solution.term_rms, described);
  std::vector<double> errors(norms.size());
  for (std::size_t i = 0; i < norms.size(); ++i) {
    errors[solution.basis->user_position(i)] =
        times_power_of_two(norms[i] * deviation.value, deviation.exponent + described[i].exponent);
  }
  return errors;
}

std::vector<double> covariance_factor(const Solution& solution) {
  const std::size_t terms = solution.terms();
  std::vector<UserTerm> described(terms);
  solution.basis->describe(solution.term_rms, described);
  std::vector<double> factor(terms * terms);
  std::size_t column = 0;
  for_each_orthonormal_term(solution, terms, [&](std::span<const DoubleDouble> coef) {
    for (std::size_t i = 0; i < terms; ++i) {
      factor[solution.basis->user_position(i) * terms + column] =
          times_power_of_two(rounded(coef[i]), solution.y_exponent + described[i].exponent);
    }
    ++column;
  });
  return factor;
}

// Summed as correlations, which cannot overflow.
std::vector<double> covariance(const Solution& solution, Deviation deviation) {
  const std::size_t terms = solution.terms();
  const std::vector<double> norms = sensitivities(solution, terms);
  std::vector<double> matrix(terms * terms);
  std::vector<std::pair<std::size_t, double>> nonzero;
  for_each_orthonormal_term(solution, terms, [&](std::span<const DoubleDouble> coef) {
    nonzero.clear();
    for (std::size_t i = 0; i < terms; ++i) {
      if (coef[i].hi != 0)
        nonzero.emplace_back(solution.basis->user_position(i), rounded(coef[i]) / norms[i]);
    }
    for (const auto& [i, a] : nonzero) {
      for (const auto& [k, b] : nonzero) matrix[i * terms + k] += a * b;
    }
  });
  const std::vector<double> errors = standard_errors(solution, deviation);
  for (std::size_t i = 0; i < terms; ++i) {
    for (std::size_t k = 0; k < terms; ++k) {
      matrix[i * terms + k] = (i == k ? 1 : matrix[i * terms + k]) * (errors[i] * errors[k]);
    }
  }
  return matrix;
}

}  // namespace leastwise::detail
