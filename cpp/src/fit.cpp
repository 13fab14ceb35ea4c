#include "leastwise/fit.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "engine.hpp"
#include "leastwise/errors.hpp"
#include "text.hpp"

namespace leastwise {

using namespace detail;

struct detail::FitState : Solved {
  Polynomial model;
  bool sigma_known;
};

namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

double digits_from(double relative_error) {
  if (!(relative_error < 1)) return 0;
  return relative_error > 1e-16 ? -std::log10(relative_error) : 16;
}

// The residual standard deviation in the solution's own units.
double scaled_residual_sd(const Solution& solution) {
  if (solution.dof() == 0) return kNan;
  return std::sqrt(solution.rss.value.hi / static_cast<double>(solution.dof()));
}

// The covariance is F·Fᵀ. Each row of F is held at order one with an exponent of its own, so that a
// standard error can be right even where its square is out of range.
class CovarianceFactor {
 public:
  explicit CovarianceFactor(const FitState& state)
      : entries_(user_orthonormalizer(state.solution)), exponents_(state.solution.terms()) {
    const Solution& solution = state.solution;
    std::vector<UserTerm> user_terms(solution.terms());
    solution.basis->describe(user_terms);
    const double deviation = state.sigma_known ? 1 : scaled_residual_sd(solution);
    const int unit = state.sigma_known ? -solution.w_exponent / 2 : solution.y_exponent;
    for (std::size_t i = 0; i < solution.terms(); ++i) {
      const std::span row = std::span(entries_).subspan(i * solution.terms(), solution.terms());
      const auto [least, most] = std::ranges::minmax(row);
      const int size = exponent_above(std::max(-least, most));
      for (double& entry : row) entry = entry * power_of_two(-size) * deviation;
      exponents_[i] = size + unit + user_terms[i].exponent;
    }
  }

  [[nodiscard]] double covariance(std::size_t i, std::size_t j) const {
    return times_power_of_two(product(i, j), exponents_[i] + exponents_[j]);
  }

  [[nodiscard]] double standard_error(std::size_t i) const {
    return times_power_of_two(std::sqrt(product(i, i)), exponents_[i]);
  }

 private:
  [[nodiscard]] double product(std::size_t i, std::size_t j) const {
    const std::size_t terms = exponents_.size();
    const double* const row = &entries_[i * terms];
    return std::transform_reduce(row, row + terms, &entries_[j * terms], 0.0);
  }

  std::vector<double> entries_;
  std::vector<int> exponents_;
};

}  // namespace

Fit fit(const Inputs& x, const View& y, const Polynomial& model, const Options& options) {
  TaskRunner runner(options.execution);
  return Fit(std::make_shared<const FitState>(
      FitState{solve(Rows::of(x, y, options), model, options.method, runner), model,
               options.sigma.has_value()}));
}

Fit::Fit(std::shared_ptr<const FitState> state) noexcept : state_(std::move(state)) {}

const Polynomial& Fit::model() const noexcept { return state_->model; }

Method Fit::method() const noexcept { return state_->solution.method; }

const std::vector<double>& Fit::coef() const noexcept { return state_->coefficients.values; }

std::vector<double> Fit::standard_errors() const {
  const CovarianceFactor factor(*state_);
  std::vector<double> errors(coef().size());
  for (std::size_t i = 0; i < errors.size(); ++i) {
    errors[i] = factor.standard_error(i);
  }
  return errors;
}

std::vector<double> Fit::cov() const {
  const CovarianceFactor factor(*state_);
  const std::size_t terms = coef().size();
  std::vector<double> cov(terms * terms);
  for (std::size_t i = 0; i < terms; ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      cov[i * terms + j] = cov[j * terms + i] = factor.covariance(i, j);
    }
  }
  return cov;
}

std::size_t Fit::n() const noexcept { return state_->solution.rows; }

std::size_t Fit::dof() const noexcept { return state_->solution.dof(); }

double Fit::rss() const noexcept {
  const Solution& solution = state_->solution;
  return times_power_of_two(solution.rss.value.hi, 2 * solution.y_exponent + solution.w_exponent);
}

double Fit::residual_sd() const noexcept {
  const Solution& solution = state_->solution;
  return times_power_of_two(scaled_residual_sd(solution),
                            solution.y_exponent + solution.w_exponent / 2);
}

double Fit::r2() const noexcept {
  const Solution& solution = state_->solution;
  const Pair total = solution.basis->starts_with_one() ? solution.spread.value : solution.y_squares;
  if (!(total.hi > 0)) return kNan;
  if (solution.basis->starts_with_one() && solution.terms() == 1) return 0;
  return std::max(0.0, rounded((total - solution.rss.value) / total));
}

double Fit::digits() const noexcept {
  return digits_from(
      std::max(relative_curve_error(state_->solution), state_->coefficients.normwise_error));
}

double Fit::curve_digits() const noexcept {
  return digits_from(relative_curve_error(state_->solution));
}

double Fit::coef_digits() const noexcept {
  return digits_from(state_->coefficients.normwise_error);
}

double Fit::operator()(double x) const {
  double y = 0;
  evaluate(View(&x, 1), {&y, 1});
  return y;
}

void Fit::evaluate(const Inputs& x, std::span<double> out, const Execution& execution) const {
  if (x.columns().size() != 1) {
    throw InputError(text("x must have one column, got ", x.columns().size()));
  }
  const View& input = x.columns()[0];
  if (input.size() != out.size()) {
    throw InputError(text("lengths differ: x has ", count_of(input.size(), "value"),
                          " and the output has ", out.size()));
  }
  constexpr std::size_t kBlockRows = 2048;
  const Solution& solution = state_->solution;
  TaskRunner runner(execution);
  const auto evaluate_part = [&](std::size_t, std::size_t first, std::size_t end) {
    for (std::size_t row = first; row < end; row += kBlockRows) {
      if (row > first) runner.checkpoint();
      const std::size_t count = std::min(kBlockRows, end - row);
      double converted[kBlockRows];
      const double* const direct = input.contiguous();
      if (direct == nullptr) input.read(row, count, converted);
      solution.basis->evaluate(solution.coef, power_of_two(solution.y_exponent),
                               direct == nullptr ? converted : direct + row, count, &out[row]);
    }
  };
  const double cost = 0.5 + 0.15 * static_cast<double>(solution.terms());
  runner.run(Partition::of(out.size(), kBlockRows, cost), std::ref(evaluate_part));
}

}  // namespace leastwise
