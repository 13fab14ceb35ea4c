// The user's coefficients can be so correlated that their covariance is singular in float64. So
// tests work in double-double on a factor of it, with a row for each coefficient.
#include "leastwise/inference.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "fit/fit_state.hpp"
#include "leastwise/distributions.hpp"
#include "leastwise/errors.hpp"
#include "model/terms.hpp"
#include "support/format.hpp"

namespace leastwise {
namespace {

using namespace detail;

// A quantity, as its value and its share of each independent error.
struct Combination {
  void add(const Combination& other, DoubleDouble factor) {
    value = value + other.value * factor;
    for (std::size_t j = 0; j < shares.size(); ++j)
      shares[j] = shares[j] + other.shares[j] * factor;
  }

  [[nodiscard]] DoubleDouble covariance(const Combination& other) const {
    DoubleDouble sum{};
    for (std::size_t j = 0; j < shares.size(); ++j) sum = sum + shares[j] * other.shares[j];
    return sum;
  }

  DoubleDouble value{};
  std::vector<DoubleDouble> shares;
};

// The listed coefficients. Each is 2^exponent times its combination, and one that was not fitted
// has no shares.
struct Coefficients {
  Coefficients(const FitState& state, const Solution& solution) {
    if (solution.posterior() != nullptr)
      throw InputError(
          "the exact smoothing spline has no terms to test; use cov_at, or give it knots");
    const std::size_t terms = solution.terms();
    std::vector<DoubleDouble> coef = solution.coef;
    std::vector<double> unused(terms);
    std::vector<UserTerm> described(terms);
    solution.add_origin(coef);
    solution.basis->to_user(coef, unused, {});
    solution.basis->describe(solution.term_rms, described);
    all.resize(terms);
    exponents.resize(terms);
    for (std::size_t i = 0; i < terms; ++i) {
      all[solution.basis->user_position(i)].value = coef[i];
      exponents[solution.basis->user_position(i)] = solution.y_exponent + described[i].exponent;
    }
    for_each_orthonormal_term(solution, terms, [&](std::span<const DoubleDouble> shares) {
      for (std::size_t i = 0; i < terms; ++i)
        all[solution.basis->user_position(i)].shares.push_back(shares[i]);
    });
    for (const std::size_t term : unfitted_terms(state.model)) {
      all.insert(all.begin() + static_cast<std::ptrdiff_t>(term), Combination{});
      exponents.insert(exponents.begin() + static_cast<std::ptrdiff_t>(term), 0);
    }
  }

  std::vector<Combination> all;
  std::vector<int> exponents;
};

// Gram-Schmidt, which leaves combinations that are independent of each other.
class Independent {
 public:
  // Returns false if less than `tolerance` of it is new.
  bool add(Combination next, double tolerance) {
    const double whole = next.covariance(next).hi;
    for (std::size_t k = 0; k < kept_.size(); ++k)
      next.add(kept_[k], -next.covariance(kept_[k]) / variances_[k]);
    variances_.push_back(next.covariance(next));
    kept_.push_back(std::move(next));
    return variances_.back().hi > tolerance * tolerance * whole;
  }

  void keep_first(std::size_t count) {
    kept_.resize(count);
    variances_.resize(count);
  }

  // Σ value² / variance.
  [[nodiscard]] double squares() const {
    double sum = 0;
    for (std::size_t k = 0; k < kept_.size(); ++k)
      sum += rounded(kept_[k].value / variances_[k] * kept_[k].value);
    return sum;
  }

 private:
  std::vector<Combination> kept_;
  std::vector<DoubleDouble> variances_;
};

bool agree(double a, int a_exponent, double b, int b_exponent) {
  return std::abs(times_power_of_two(b, b_exponent - a_exponent) - a) <= 1e-12 * a;
}

}  // namespace

double noise_dof(const Fit& fit) noexcept {
  const Adjusted& adjusted = fit.adjusted();
  if (adjusted.cov_type == CovType::kCluster) return static_cast<double>(adjusted.clusters) - 1;
  const bool is_known =
      fit.weighting() == Weighting::kSigma && adjusted.cov_type == CovType::kClassical;
  return is_known ? kInfinity : fit.residual_dof();
}

WaldTest wald_test(const Fit& fit, std::span<const double> weights,
                   std::span<const double> values) {
  const std::size_t terms = fit.coef().size();
  if (values.empty() || weights.size() != values.size() * terms)
    throw InputError(text("a test needs ", terms, " weights for each of its ",
                          count_of(values.size(), "value"), ", got ", weights.size()));
  const FitState& state = fit.state();
  const Coefficients coefficients(state, state.for_errors());
  const Deviation deviation = state.deviation();
  const double noise =
      times_power_of_two(deviation.value, deviation.exponent - state.solution.y_exponent);
  WaldTest test{{kNan, kNan, values.size(), noise_dof(fit)}, {}, {}};
  Independent hypotheses;
  Independent errors;
  for (std::size_t k = 0; k < values.size(); ++k) {
    const std::span row = weights.subspan(k * terms, terms);
    int unit = std::numeric_limits<int>::min();
    Combination given;
    for (std::size_t j = 0; j < terms; ++j) {
      if (!std::isfinite(row[j] + values[k]))
        throw InputError("the weights and values of a test must be finite");
      given.shares.push_back(to_dd(row[j]));
      if (row[j] == 0) continue;
      if (coefficients.all[j].shares.empty())
        throw InputError(text("the term ", fit.names()[j], " was dropped, and cannot be tested"));
      unit = std::max(unit, exponent_above(std::abs(row[j])) + coefficients.exponents[j]);
    }
    if (!hypotheses.add(given, 1e-14))
      throw InputError(text("hypothesis ", k, " is empty, or follows from those before it"));
    Combination sum{{}, std::vector<DoubleDouble>(state.solution.terms())};
    for (std::size_t j = 0; j < terms; ++j) {
      if (row[j] != 0)
        sum.add(coefficients.all[j],
                to_dd(times_power_of_two(row[j], coefficients.exponents[j] - unit)));
    }
    test.estimates.push_back(times_power_of_two(rounded(sum.value), unit));
    test.standard_errors.push_back(
        times_power_of_two(std::sqrt(sum.covariance(sum).hi) * noise, unit));
    sum.value = sum.value - to_dd(times_power_of_two(values[k], -unit));
    if (!errors.add(sum, 1e-26))
      throw InputError(text(
          "hypothesis ", k,
          " cannot be tested: the fit's constraints decide it, or there are too few clusters"));
  }
  const auto count = static_cast<double>(values.size());
  test.f = errors.squares() / noise / noise / count;
  test.p = f_tail(test.f, count, test.dof);
  return test;
}

std::vector<double> extra_squares(const Fit& fit,
                                  const std::vector<std::vector<std::size_t>>& sets) {
  const Solution& solution = fit.state().solution;
  const Coefficients coefficients(fit.state(), solution);
  Independent left_out;
  std::vector<std::size_t> last;
  std::vector<double> found;
  for (std::vector<std::size_t> set : sets) {
    std::erase_if(set, [&](std::size_t term) { return coefficients.all.at(term).shares.empty(); });
    const auto shared =
        static_cast<std::size_t>(std::ranges::mismatch(set, last).in1 - set.begin());
    left_out.keep_first(shared);
    for (const std::size_t term : std::span(set).subspan(shared))
      left_out.add(coefficients.all[term], 0);
    found.push_back(
        times_power_of_two(left_out.squares(), 2 * solution.y_exponent + solution.w_exponent));
    last = std::move(set);
  }
  return found;
}

FTest compare(const Fit& small, const Fit& big) {
  for (const Fit* const fit : {&small, &big}) {
    const Adjusted& adjusted = fit->adjusted();
    if (fit->state().solution.smoothing)
      throw InputError("the F test does not hold for a fit with a Smooth; compare their aic");
    if (adjusted.robust != Robust::kNo || !adjusted.has_standard_errors || adjusted.has_sigma_x ||
        adjusted.cov_type != CovType::kClassical)
      throw InputError(
          "sums of squares compare only plain least-squares fits with classical errors; test the "
          "terms of the bigger fit instead");
  }
  const Solution& few = small.state().solution;
  const Solution& many = big.state().solution;
  const int few_unit = 2 * few.y_exponent + few.w_exponent;
  const int many_unit = 2 * many.y_exponent + many.w_exponent;
  // With another origin of y, only its spread can agree.
  const bool same_y =
      few.y_origin.hi == many.y_origin.hi
          ? agree(few.y_squares.hi, few_unit, many.y_squares.hi, many_unit)
          : agree(few.centered_tss.value.hi, few_unit, many.centered_tss.value.hi, many_unit);
  if (few.rows != many.rows)
    throw InputError(text("the fits are of different rows: ", few.rows, " and ", many.rows));
  if (!agree(few.total_weight, few.w_exponent, many.total_weight, many.w_exponent) ||
      (noise_dof(small) == kInfinity) != (noise_dof(big) == kInfinity))
    throw InputError("the fits have different weights");
  if (!same_y) throw InputError("the fits are of different values of y");
  const DoubleDouble gain =
      scaled(few.rss.value, times_power_of_two(1, few_unit - many_unit)) - many.rss.value;
  if (small.dof() <= big.dof() || gain.hi < -1e-12 * many.rss.value.hi - many.rss.error)
    throw InputError(text("the first fit is not nested in the second: it has ", small.dof(),
                          " degrees of freedom and an rss of ", small.rss(), ", against ",
                          big.dof(), " and ", big.rss()));
  FTest test{0, 0, small.dof() - big.dof(), noise_dof(big)};
  const double variance =
      test.dof == kInfinity ? times_power_of_two(1, -many_unit) : many.rss.value.hi / test.dof;
  test.f = std::max(gain.hi, 0.0) / static_cast<double>(test.constraints) / variance;
  test.p = f_tail(test.f, static_cast<double>(test.constraints), test.dof);
  return test;
}

double log_likelihood(const Fit& fit) noexcept {
  const Adjusted& adjusted = fit.adjusted();
  if (adjusted.robust != Robust::kNo || adjusted.has_cov_y || adjusted.has_sigma_x) return kNan;
  const Solution& solution = fit.state().solution;
  const auto rows = static_cast<double>(solution.rows);
  const double log_weights =
      fit.weighting() == Weighting::kNone ? 0 : std::numbers::ln2 * solution.log_weights;
  const double log_variance = std::log(solution.rss.value.hi / rows) +
                              std::numbers::ln2 * (2 * solution.y_exponent + solution.w_exponent);
  const double misfit =
      fit.weighting() == Weighting::kSigma ? fit.rss() : rows * (log_variance + 1);
  return (log_weights - misfit - rows * std::log(2 * std::numbers::pi)) / 2;
}

double parameters(const Fit& fit) noexcept { return fit.state().solution.effective_parameters(); }

double aic(const Fit& fit) noexcept { return 2 * parameters(fit) - 2 * log_likelihood(fit); }

double bic(const Fit& fit) noexcept {
  return std::log(static_cast<double>(fit.n())) * parameters(fit) - 2 * log_likelihood(fit);
}

double adjusted_r2(const Fit& fit) noexcept {
  const auto rows = static_cast<double>(fit.n());
  const double dof = rows - parameters(fit);
  return dof > 0 ? 1 - (1 - fit.r2()) * (rows - (fit.state().solution.spans_constant ? 1 : 0)) / dof
                 : kNan;
}

}  // namespace leastwise
