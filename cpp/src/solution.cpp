#include "solution.hpp"

#include <algorithm>
#include <cmath>

namespace leastwise::detail {
namespace {

// error / size, where no error is none even of nothing, and an overflow is the worst.
double relative(double error, double size) {
  if (error == 0) return 0;
  const double ratio = error / size;
  return std::isnan(ratio) ? kInfinity : ratio;
}

// Beyond this many terms, rewriting all of R⁻¹ costs more than a loose bound does.
constexpr std::size_t kMaxTermsForTightBounds = 64;

// An error e in the curve moves a coefficient by at most e times the norm of its row of R⁻¹.
// Rewriting those norms in the user's terms is cheap, but ignores all cancellation.
void add_loose_bounds(const Solution& solution, std::span<double> bounds) {
  for (std::size_t i = 0; i < solution.live_terms(); ++i) {
    double squares = 0;
    for (std::size_t j = i; j < solution.live_terms(); ++j) {
      squares += solution.orthonormal.row(j)[i] * solution.orthonormal.row(j)[i];
    }
    bounds[i] += std::sqrt(squares) * solution.curve_error;
  }
}

// The same from R⁻¹ in the user's terms.
void add_tight_bounds(const Solution& solution, std::span<double> bounds) {
  const std::vector<double> factor = user_orthonormalizer(solution);
  for (std::size_t i = 0; i < solution.terms(); ++i) {
    double norm = 0;
    for (std::size_t j = 0; j < solution.live_terms(); ++j) {
      norm += std::abs(factor[i * solution.terms() + j]);
    }
    bounds[i] += norm * solution.curve_error;
  }
}

UserCoefficients rewrite(const Solution& solution, bool tight) {
  const std::size_t terms = solution.terms();
  std::vector<Pair> coef = solution.coef;
  coef[0] = coef[0] + pair(solution.y_offset);
  // Each bound is replaced by its coefficient at the end.
  UserCoefficients result{.values = std::vector<double>(terms)};
  const std::span<double> bounds = result.values;
  const double expansion_rounding = 4 * kPairRoundoff * static_cast<double>(terms);
  for (std::size_t j = 0; j < terms; ++j) bounds[j] = expansion_rounding * std::abs(coef[j].hi);
  if (!tight) add_loose_bounds(solution, bounds);
  solution.basis->to_user(coef, bounds);
  if (tight) add_tight_bounds(solution, bounds);
  std::vector<UserTerm> user_terms(terms);
  solution.basis->describe(user_terms);

  // A lower bound on max(‖y‖, |c|·‖column|), as a root mean square.
  double largest = std::sqrt(solution.y_squares.hi / solution.total_weight);
  for (std::size_t j = 0; j < terms; ++j) {
    const double certain = (std::abs(coef[j].hi) - bounds[j]) * user_terms[j].least;
    if (certain > largest && certain < kInfinity) largest = certain;
  }
  for (std::size_t j = 0; j < terms; ++j) {
    double value = rounded(coef[j]);
    double error = bounds[j];
    result.worst_relative_error =
        std::max(result.worst_relative_error, relative(error, std::abs(value)));
    // In an exact fit, what cannot be told from zero is zero.
    if (solution.fits_exactly && std::abs(value) <= error && error < kInfinity) {
      error += std::abs(value);
      value = 0;
    }
    const int exponent = solution.y_exponent + user_terms[j].exponent;
    result.values[j] = times_power_of_two(value, exponent);
    if (!std::isnormal(result.values[j])) {
      error += std::abs(times_power_of_two(result.values[j], -exponent) - value);
    }
    const double against_itself = relative(error, std::max(std::abs(value) - error, 0.0));
    const double against_all = error == 0 ? 0 : relative(error * user_terms[j].greatest, largest);
    result.normwise_error = std::max(result.normwise_error, std::min(against_itself, against_all));
  }
  result.normwise_error += 2 * kRoundoff;
  return result;
}

}  // namespace

std::vector<double> Orthonormalizer::effects(const std::vector<Pair>& coef) const {
  std::vector<double> effects(terms_);
  std::ranges::transform(coef, effects.begin(), rounded);
  for (std::size_t j = terms_; j-- > 0;) {
    effects[j] /= row(j)[j];
    for (std::size_t i = 0; i < j; ++i) effects[i] -= row(j)[i] * effects[j];
  }
  return effects;
}

std::vector<double> user_orthonormalizer(const Solution& solution) {
  const std::size_t terms = solution.terms();
  std::vector<double> factor(terms * terms);
  std::vector<Pair> column(terms);
  std::vector<double> unused_bounds(terms);
  for (std::size_t j = 0; j < terms; ++j) {
    for (std::size_t i = 0; i < terms; ++i) column[i] = solution.orthonormal.at(j, i);
    solution.basis->to_user(column, unused_bounds);
    for (std::size_t i = 0; i < terms; ++i) factor[i * terms + j] = rounded(column[i]);
  }
  return factor;
}

UserCoefficients user_coefficients(const Solution& solution) {
  UserCoefficients result = rewrite(solution, false);
  if (result.are_settled() || solution.terms() > kMaxTermsForTightBounds) return result;
  return rewrite(solution, true);
}

double signal_norm(const Solution& solution) {
  const double spread = solution.spread.value.hi;
  return std::sqrt(spread > 0 ? spread : solution.y_squares.hi);
}

double relative_curve_error(const Solution& solution) {
  return relative(solution.curve_error + solution.output_rounding, signal_norm(solution));
}

}  // namespace leastwise::detail
