// The Gauss-Newton method. With each row moved along its tangent to its foot point, a step is an
// ordinary weighted fit. The last of these also gives χ² and the covariance.
#include "estimators/orthogonal_distance.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "estimators/foot_points.hpp"
#include "leastwise/errors.hpp"
#include "predict/evaluate.hpp"
#include "support/format.hpp"
#include "support/matrix.hpp"

namespace leastwise::detail {
namespace {

// Reads the rows that a plain fit uses, and gives that fit.
Solution read_measurements(Rows rows, const View& sigma_x, const SolveRows& solve,
                           ParallelFor& runner, Measurements& out) {
  std::vector<double> sigma = read_all(*rows.weights);
  std::vector<double> spreads = read_all(sigma_x);
  for (std::size_t i = 0; i < spreads.size(); ++i) {
    if (std::isnan(spreads[i]) && rows.nan_policy == NanPolicy::kOmit) {
      sigma[i] = kNan;
    } else if (!(spreads[i] >= 0 && spreads[i] < kInfinity)) {
      throw InputError(
          text("sigma_x must be finite and not negative, but is ", spreads[i], " at row ", i));
    }
    if (sigma_x.quantity() == Quantity::kNumber) spreads[i] *= rows.axis(0).unit;
  }
  const View known = sigma;
  rows.weights = &known;
  Solution plain = solve(rows).solution;
  std::vector<double> misfits(rows.size());
  residuals(plain, rows, misfits, runner);
  const auto usable = [&](const std::vector<double>& values) {
    std::vector<double> kept;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!std::isnan(misfits[i])) kept.push_back(values[i]);
    }
    return kept;
  };
  out = {usable(read_all(rows.x[0])), usable(read_all(rows.y)), usable(spreads), usable(sigma)};
  return plain;
}

class DistanceFit {
 public:
  DistanceFit(const FitSpec& spec, const Rows& rows, const View& sigma_x, const SolveRows& solve,
              ParallelFor& runner)
      : spec_(spec),
        rows_(rows),
        solve_(solve),
        runner_(runner),
        plain_(read_measurements(rows, sigma_x, solve, runner, data_)) {}

  Solved run(std::size_t max_iterations) {
    FootPoints feet = project(tilted_start(), data_.x);
    std::vector<double> last_step;
    double last_length = kInfinity;
    double share = 1;
    for (std::size_t iteration = 1; iteration <= max_iterations; ++iteration) {
      check_spread(feet);
      linearize(feet);
      Solved full = fit_at(feet.x, levels_);
      const std::vector<double> step = step_to(full, feet);
      const double length = std::sqrt(dot_product(step, step));
      const double rounding = kRoundoff * std::sqrt(level_squares_);
      const double size = std::sqrt(feet.chi2);
      if (length <= 1e-15 * size + rounding / 2 ||
          (length >= last_length && length <= 1e-8 * size + 64 * rounding))
        return conclude_with(std::move(full), feet, length + rounding);
      // Barzilai and Borwein's length, since plain steps can creep or overshoot where χ² is large.
      if (!last_step.empty()) {
        const double shrinkage = 1 - dot_product(step, last_step) / (last_length * last_length);
        share = shrinkage > 0 ? std::min(share / shrinkage, 16.0) : std::min(2 * share, 16.0);
      }
      feet = descend(feet, full, share, rounding);
      last_step = step;
      last_length = length;
    }
    throw ConvergenceError(text("the fit with sigma_x did not converge in ",
                                count_of(max_iterations, "iteration"),
                                "; check sigma_x, raise max_iterations, or fit fewer terms"));
  }

 private:
  // With symmetric data the plain fit can be a saddle, which no step would leave.
  Solved tilted_start() {
    const auto [least, greatest] = plain_.box[0];
    sigma_ = data_.sigma;
    levels_ = data_.y;
    for (std::size_t i = 0; greatest > least && i < levels_.size(); ++i)
      levels_[i] += 1e-3 * sigma_[i] * (data_.x[i] - least) / (greatest - least);
    return fit_at(data_.x, levels_);
  }

  // As a curve turns vertical, all its foot points run together.
  void check_spread(const FootPoints& feet) const {
    const auto [least, greatest] = std::ranges::minmax(feet.x);
    if (std::isfinite(feet.chi2) &&
        greatest - least >= 1e-6 * (plain_.box[0].max - plain_.box[0].min))
      return;
    throw ConvergenceError(
        "the fit with sigma_x cannot converge: its curve steepens without limit, since x varies by "
        "no more than sigma_x explains");
  }

  void linearize(const FootPoints& feet) {
    misfits_.resize(levels_.size());
    level_squares_ = 0;
    for (std::size_t i = 0; i < levels_.size(); ++i) {
      const double rise = feet.slopes[i] * (data_.x[i] - feet.x[i]);
      levels_[i] = data_.y[i] - rise;
      misfits_[i] = feet.residuals[i] - rise;
      sigma_[i] = std::hypot(data_.sigma[i], feet.slopes[i] * data_.sigma_x[i]);
      level_squares_ += (levels_[i] / sigma_[i]) * (levels_[i] / sigma_[i]);
    }
  }

  [[nodiscard]] Solved fit_at(const View& x, const View& levels) const {
    const View sigma = sigma_;
    Rows moved = rows_;
    moved.x = {&x, 1};
    moved.y = levels;
    moved.weights = &sigma;
    return solve_(moved);
  }

  [[nodiscard]] CurveState curve_of(const Solved& solved) const {
    return {Fit(std::make_shared<const FitState>(FitSpec(spec_), Solved(solved))),
            solved.solution.coef, solved.solution.y_exponent};
  }

  [[nodiscard]] FootPoints project(const Solved& solved, const std::vector<double>& start) const {
    return {curve_of(solved), data_, start, runner_};
  }

  // How far the curve moves at each foot point, in standard deviations.
  [[nodiscard]] std::vector<double> step_to(const Solved& solved, const FootPoints& feet) const {
    std::vector<double> step = curve_of(solved).residuals(feet.x, data_.y, runner_);
    for (std::size_t i = 0; i < step.size(); ++i)
      step[i] = (feet.residuals[i] - step[i]) / sigma_[i];
    return step;
  }

  // A fit is linear in y, so a share of the step is the fit of that share of the misfits.
  FootPoints descend(const FootPoints& feet, const Solved& full, double& share,
                     double rounding) const {
    if (std::abs(share - 1) < 0.05) share = 1;
    for (;; share /= 2) {
      std::vector<double> blend = levels_;
      add_multiple(blend, share - 1, misfits_);
      FootPoints next = project(share == 1 ? full : fit_at(feet.x, blend), feet.x);
      if (std::sqrt(next.chi2) <= std::sqrt(feet.chi2) * (1 + 1e-12) + 64 * rounding ||
          share < 1e-6)
        return next;
    }
  }

  [[nodiscard]] Solved conclude_with(Solved solved, const FootPoints& feet, double error) const {
    Solution& solution = solved.solution;
    const int exponent = solution.y_exponent + solution.w_exponent / 2;
    solution.curve_error += times_power_of_two(2 * error, -exponent);
    solution.rss.value =
        solution.rss.value + to_dd(times_power_of_two(feet.held_chi2, -2 * exponent));
    solution.omitted = plain_.omitted;
    solution.box = plain_.box;
    solution.x_sample = plain_.x_sample;
    solved.coefficients.normwise_error = user_coefficients(solution).normwise_error;
    return solved;
  }

  const FitSpec& spec_;
  const Rows& rows_;
  const SolveRows& solve_;
  ParallelFor& runner_;
  Measurements data_;
  Solution plain_;
  // The rows as moved to their foot points.
  std::vector<double> levels_;
  std::vector<double> misfits_;
  std::vector<double> sigma_;
  double level_squares_ = 0;
};

}  // namespace

void centre_positions(const View& x, Units& units) {
  if (units.axis(0) != Axis{}) return;
  Range range;
  for (const double value : read_all(x))
    range = std::isfinite(value) ? range.joined({value, value}) : range;
  if (range.min < range.max && range.max - range.min < range.magnitude() / 16)
    units.x = {Axis{.origin = range.min}};
}

Solved fit_orthogonal_distance(const FitSpec& spec, const Rows& rows, const View& sigma_x,
                               std::size_t max_iterations, const SolveRows& solve,
                               ParallelFor& runner) {
  return DistanceFit(spec, rows, sigma_x, solve, runner).run(max_iterations);
}

}  // namespace leastwise::detail
