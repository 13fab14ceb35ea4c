#include "estimators/robust.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "estimators/inliers.hpp"
#include "leastwise/errors.hpp"
#include "support/format.hpp"
#include "support/median.hpp"

namespace leastwise {
namespace detail {
namespace {

constexpr double kMedianOfNormal = 0.6744897501960817;
constexpr std::size_t kWeightChunk = 1024;
// Beyond so many scales a row would swamp the arithmetic, and even Huber's weights drop it.
constexpr double kFarthest = 0x1p140;
// A scale that has not settled by now is likely to be cycling. It is first damped, and then held.
constexpr std::size_t kUndampedIterations = 40;
constexpr std::size_t kIterationsOfScale = 300;

// Each constant gives 95% of the efficiency of least squares under normal noise.
template <Robust kKind>
struct Loss {
  static constexpr double kReach = kKind == Robust::kHuber ? 1.345 : 4.685;

  // `size` is a residual's magnitude in scales.
  explicit Loss(double size) {
    if constexpr (kKind == Robust::kHuber) {
      share = size < kFarthest ? kReach / max(size, kReach) : 0;
      slope = size <= kReach ? 1 : 0;
    } else {
      const double rest = max(1 - size * size * (1 / (kReach * kReach)), 0.0);
      share = rest * rest;
      slope = rest * (5 * rest - 4);
    }
  }

  double share;  // of the row's weight
  double slope;  // of its influence, share·size
};

// Sums over the usable rows.
struct Influences {
  void merge(const Influences& other) {
    changes += other.changes;
    squares += other.squares;
    slopes += other.slopes;
    slope_squares += other.slope_squares;
    shares += other.shares;
    kept += other.kept;
  }

  double changes = 0;  // squared, since the last iteration
  double squares = 0;
  double slopes = 0;
  double slope_squares = 0;
  double shares = 0;
  double kept = 0;  // rows with at least half of their weight
};

// Huber's covariance, with its correction for small samples. The weighted design stands in for the
// whole one, so that a rejected row of high leverage lends no false precision.
double deviation_in_scales(const Influences& sums, double rows, double terms) {
  const double slope = sums.slopes / rows;
  const double correction = 1 + terms / rows * (sums.slope_squares / rows / (slope * slope) - 1);
  return correction / slope * std::sqrt(sums.squares / (rows - terms) * sums.shares / rows);
}

template <Robust kKind>
Influences reweigh_range(ReweightedRows& data, double inverse_scale, std::size_t first,
                         std::size_t end) {
  Influences sums;
  for (std::size_t i = first; i < end; ++i) {
    if (std::isnan(data.misfits[i])) {
      data.shares[i] = 0;
      continue;
    }
    const double size = min(std::abs(data.misfits[i]) * inverse_scale, kFarthest);
    const Loss<kKind> loss(size);
    const double change = (loss.share - std::exchange(data.shares[i], loss.share)) * size;
    sums.merge({change * change, (loss.share * size) * (loss.share * size), loss.slope,
                loss.slope * loss.slope, loss.share, loss.share >= 0.5 ? 1.0 : 0.0});
  }
  return sums;
}

// Sets the shares from the misfits.
Influences reweigh(ReweightedRows& data, Robust kind, double scale) {
  const Partition partition = Partition::of(data.misfits.size(), kWeightChunk, 2);
  std::vector<Influences> parts(partition.parts);
  data.runner.run(partition, [&](std::size_t part, std::size_t first, std::size_t end) {
    parts[part] = kind == Robust::kHuber
                      ? reweigh_range<Robust::kHuber>(data, 1 / scale, first, end)
                      : reweigh_range<Robust::kBisquare>(data, 1 / scale, first, end);
  });
  for (std::size_t part = 1; part < parts.size(); ++part) parts[0].merge(parts[part]);
  return parts[0];
}

// Carries the misfits on by so many times their last step.
void stride_on(std::span<double> misfits, std::span<const double> before, double steps) {
  for (std::size_t i = 0; i < misfits.size(); ++i) {
    const double step = misfits[i] - before[i];
    misfits[i] += std::abs(step) < kInfinity ? steps * step : 0;
  }
}

// Where the loss is nearly flat, reweighting creeps. This finds, by doubling, for how many more of
// its last steps the loss still falls.
double steps_downhill(const ReweightedRows& data, std::span<const double> before, Robust kind,
                      double scale) {
  const std::span misfits = data.misfits;
  const auto falls_at = [&](double steps) {
    double slope = 0;
    for (std::size_t i = 0; i < misfits.size(); ++i) {
      const double step = (misfits[i] - before[i]) / scale;
      const double misfit = misfits[i] / scale + steps * step;
      const double size = std::abs(misfit);
      const double share = kind == Robust::kHuber ? Loss<Robust::kHuber>(size).share
                                                  : Loss<Robust::kBisquare>(size).share;
      // The last fit made the second term sum to zero, so taking it out removes only rounding.
      if (size < kFarthest) slope += (share * misfit - data.shares[i] * misfits[i] / scale) * step;
    }
    return slope < 0;
  };
  double steps = 0;
  while (steps < 1e6 && falls_at(2 * steps + 1)) steps = 2 * steps + 1;
  return steps;
}

// What residuals are weighed against. Huber's scale follows the median residual. The bisquare's is
// held from the start, so that every iteration lowers the same loss.
class Scale {
 public:
  Scale(Robust kind, const Inliers& inliers, double least, double dof)
      : is_held_(kind == Robust::kBisquare || inliers.are_tied ||
                 inliers.noise > inliers.deviation),
        deviation_(std::max(inliers.deviation, least)),
        least_(std::max(least, inliers.deviation * (inliers.are_tied ? 1
                                                    : is_held_       ? 0.5
                                                                     : 0.1))),
        allowance_(1 + 3 / std::sqrt(std::max(dof, 1.0))) {}

  [[nodiscard]] bool is_settled(std::size_t iteration) const {
    return iteration > (is_held_ ? 1 : kIterationsOfScale);
  }

  template <class Median>
  double update(std::size_t iteration, const Median& median) {
    if (is_settled(iteration)) return value_;
    // The inliers' deviation is the steadier of the two, but heavy tails inflate it.
    const double found =
        std::max(least_, is_held_ ? std::min(deviation_, allowance_ * median()) : median());
    const bool damped = iteration > kUndampedIterations && found > value_ / 2;
    return value_ = damped ? value_ + (found - value_) / 4 : found;
  }

 private:
  bool is_held_;
  double deviation_;
  double least_;
  double allowance_;  // for the chance in a median of few rows
  double value_ = 0;
};

// With few rows Huber's formula is often too small. DuMouchel and O'Brien (1989) blend it with the
// deviation of least squares, which here leaves out the gross outliers.
RobustNoise robust_noise_of(const Influences& sums, double scale, const Inliers& inliers,
                            double rows, double terms) {
  RobustNoise found{scale, inliers.noise, scale * deviation_in_scales(sums, rows, terms)};
  const double share =
      inliers.are_tied || found.has_collapsed() ? 1 : terms * terms / (terms * terms + rows);
  const double blend =
      std::hypot(std::sqrt(share) * found.noise, std::sqrt(1 - share) * found.deviation);
  found.deviation = found.deviation > 0 ? std::max(found.deviation, blend) : found.noise;
  return found;
}

// No few rows settle a smooth, so it starts from Huber's weights. Outliers make it too stiff at
// first, and so its strengths are chosen afresh until the scale has settled. Then the gross ones
// are left out, and the strengths settle again.
template <class Median>
Inliers inliers_of_smooth(ReweightedRows& data, const SolveRows& solve, const Solution& plain,
                          double least_scale, const Median& median) {
  constexpr double kGrossMisfit = 5;
  Inliers found{plain, kInfinity};
  int times_settled = 0;
  for (int round = 0; round < 50 && times_settled < 3; ++round) {
    data.measure(found.solution);
    const auto rows = static_cast<double>(plain.rows);
    const double dof = std::max(rows - found.solution.effective_parameters(), 1.0);
    const double scale = std::max(median() * std::sqrt(rows / dof), least_scale);
    times_settled += std::abs(std::exchange(found.deviation, scale) - scale) < 0.03 * scale ? 1 : 0;
    reweigh(data, Robust::kHuber, scale);
    for (std::size_t i = 0; times_settled > 0 && i < data.shares.size(); ++i) {
      if (std::abs(data.misfits[i]) > kGrossMisfit * scale) data.shares[i] = 0;
    }
    found.solution = data.fit(solve).solution;
  }
  found.noise = found.deviation;
  return found;
}

// The power of two that takes √w·y from a solution's units to the user's.
int misfit_exponent(const Solution& solution) {
  return solution.y_exponent + solution.w_exponent / 2;
}

}  // namespace

void fit_robustly(FitState& state, const Rows& rows, const Adjustments& adjustments,
                  const SolveRows& solve, std::vector<double>& held_lam, ParallelFor& runner) {
  Solved solved = solve(rows);
  const Solution all = solved.solution;
  const auto count = static_cast<double>(all.rows);
  if (all.dof() == 0) {  // no row can be told from the others
    state.adjusted.has_standard_errors = false;
    state.robust_noise = {kInfinity, kNan, kNan};
    static_cast<Solved&>(state) = std::move(solved);
    return;
  }
  ReweightedRows data(rows, runner);
  const auto median_scale = [&] {
    return median_magnitude(data.misfits, all.rows, runner) / kMedianOfNormal;
  };
  // Where most rows fit exactly, the rounding of y must not make outliers of the others.
  std::ranges::fill(solved.solution.coef, DoubleDouble{});
  data.measure(solved.solution);
  const double y_size = median_scale();
  data.measure(all);
  const double least_scale = std::max(2 * kRoundoff * (y_size > 0 ? y_size : median_scale()),
                                      std::numeric_limits<double>::min());
  const bool is_single = rows.y.encoding() == Encoding::of<float>();
  const Inliers inliers =
      all.smoothing ? inliers_of_smooth(data, solve, all, least_scale, median_scale)
                    : find_inliers(data, solve, all, least_scale * (is_single ? 0x1p29 : 0x1p10));
  if (all.smoothing) held_lam = inliers.solution.smoothing->lam;
  const double terms = all.smoothing ? inliers.solution.effective_parameters()
                                     : count - static_cast<double>(all.dof());
  Scale scales(adjustments.robust, inliers, least_scale, count - terms);
  solved.solution = inliers.solution;
  std::vector<double> before(rows.size());
  Influences sums;
  double scale = 0;
  double last_change = kInfinity;
  for (std::size_t iteration = 1;; ++iteration) {
    Solution& solution = solved.solution;
    const auto for_one_row = [&](double norm) {
      return times_power_of_two(norm / std::sqrt(count), misfit_exponent(solution));
    };
    std::swap(before, data.misfits);
    data.measure(solution);
    if (iteration > 1 && iteration <= kUndampedIterations) {
      // Reweighting falls short of Newton's step by about the mean slope over the mean share.
      stride_on(data.misfits, before,
                sums.slopes > sums.shares / 1.5 ? sums.shares / sums.slopes - 1 : 0.5);
    } else if (iteration % 4 == 1 && scales.is_settled(iteration - 1) &&
               last_change > 1e-12 * scale) {
      stride_on(data.misfits, before, steps_downhill(data, before, adjustments.robust, scale));
    }
    scale = scales.update(iteration, median_scale);
    sums = reweigh(data, adjustments.robust, scale);
    const double change = std::sqrt(sums.changes / count) * scale;
    const bool is_rounding =
        change >= std::exchange(last_change, change) &&
        change <= std::min(4 * for_one_row(solution.curve_error), 1e-6 * scale);
    const bool is_last = iteration >= adjustments.max_iterations;
    if (iteration > 1 && (change <= (is_last ? 1e-9 : 1e-14) * scale || is_rounding)) {
      // The slower the iterations were, the more they have left undone.
      solution.curve_error +=
          times_power_of_two(change * std::sqrt(count), -misfit_exponent(solution)) *
          static_cast<double>(iteration) / 4;
      solved.coefficients = user_coefficients(solution);
      solution.rows = all.rows;
      solution.omitted = all.omitted;
      solution.box = all.box;
      solution.least_weight = all.least_weight / all.mean_weight() * solution.mean_weight();
      state.adjusted.downweighted = all.rows - static_cast<std::size_t>(sums.kept);
      state.robust_noise = robust_noise_of(sums, scale, inliers, count, terms);
      static_cast<Solved&>(state) = std::move(solved);
      return;
    }
    if (is_last) {
      throw ConvergenceError(text("the robust fit did not converge in ",
                                  count_of(iteration, "iteration"),
                                  "; raise max_iterations, or fit fewer terms"));
    }
    try {
      solved = data.fit(solve);
    } catch (const RankError& error) {
      throw RankError(text("once the robust fit has rejected its outliers, ", error.what()),
                      error.independent_terms());
    }
  }
}

}  // namespace detail

void Fit::robust_weights(const Inputs& x, const View& y, std::span<double> out,
                         const Options& options) const {
  using namespace detail;
  if (adjusted().robust == Robust::kNo) throw InputError("only a robust fit has robust weights");
  Rows rows = state_->adapt(Rows::of(x, y, options));
  if (rows.weighting != weighting()) {
    throw InputError(text("the fit was made ", weighting() == Weighting::kNone ? "without" : "with",
                          " weights, and its robust weights need the same"));
  }
  check_output_size(rows, out.size());
  if (out.empty()) return;
  rows.nan_policy = NanPolicy::kOmit;
  ParallelFor runner(options.execution);
  ReweightedRows data(rows, runner);
  data.measure(state_->solution);
  reweigh(data, adjusted().robust, state_->robust_noise.scale);
  std::ranges::transform(data.shares, data.misfits, out.begin(), [](double share, double misfit) {
    return std::isnan(misfit) ? kNan : share;
  });
}

}  // namespace leastwise
