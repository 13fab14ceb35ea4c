#include "constrained/robust.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "leastwise/errors.hpp"
#include "predict/evaluate.hpp"
#include "support/format.hpp"
#include "support/median.hpp"

namespace leastwise {
namespace detail {
namespace {

constexpr double kMedianOfNormal = 0.6744897501960817;
constexpr std::size_t kWeightChunk = 1024;
// Beyond so many scales a row would swamp the arithmetic, and even Huber's weights drop it.
constexpr double kFarthest = 0x1p140;
// A scale that has not settled by now is likely to be cycling, and from then on is damped.
constexpr std::size_t kUndampedIterations = 40;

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

class Reweigher {
 public:
  Reweigher(const Rows& rows, Robust kind, ParallelFor& runner)
      : rows_(rows),
        kind_(kind),
        runner_(runner),
        misfits_(rows.size()),
        shares_(rows.size(), 1.0) {
    if (rows.weights == nullptr) return;
    given_.resize(rows.size());
    rows.weights->read(0, rows.size(), given_.data());
  }

  // Finds √w·r for each row, which is NaN for one that is left out.
  std::span<const double> measure(const Solution& solution) {
    residuals(solution, rows_, misfits_, runner_);
    for (std::size_t i = 0; i < given_.size(); ++i) misfits_[i] *= std::sqrt(given_[i]);
    return misfits_;
  }

  Influences reweigh(double scale) {
    const Partition partition = Partition::of(misfits_.size(), kWeightChunk, 2);
    std::vector<Influences> parts(partition.parts);
    runner_.run(partition, [&](std::size_t part, std::size_t first, std::size_t end) {
      parts[part] = kind_ == Robust::kHuber ? reweigh<Robust::kHuber>(1 / scale, first, end)
                                            : reweigh<Robust::kBisquare>(1 / scale, first, end);
    });
    for (std::size_t part = 1; part < parts.size(); ++part) parts[0].merge(parts[part]);
    return parts[0];
  }

  [[nodiscard]] const std::vector<double>& shares() const { return shares_; }

  // Valid until the next `measure`, whose space it borrows.
  View weights() {
    if (given_.empty()) return shares_;
    std::ranges::transform(shares_, given_, misfits_.begin(), [](double share, double given) {
      return share > 0 ? share * given : 0;
    });
    return misfits_;
  }

 private:
  template <Robust kKind>
  Influences reweigh(double inverse_scale, std::size_t first, std::size_t end) {
    Influences sums;
    for (std::size_t i = first; i < end; ++i) {
      if (std::isnan(misfits_[i])) {
        shares_[i] = 0;
        continue;
      }
      const double size = min(std::abs(misfits_[i]) * inverse_scale, kFarthest);
      const Loss<kKind> loss(size);
      const double change = (loss.share - std::exchange(shares_[i], loss.share)) * size;
      sums.merge({change * change, (loss.share * size) * (loss.share * size), loss.slope,
                  loss.slope * loss.slope, loss.share, loss.share >= 0.5 ? 1.0 : 0.0});
    }
    return sums;
  }

  const Rows& rows_;
  Robust kind_;
  ParallelFor& runner_;
  std::vector<double> misfits_;
  std::vector<double> shares_;
  std::vector<double> given_;  // the caller's weights, if any
};

// The power of two that takes √w·y from a solution's units to the user's.
int misfit_exponent(const Solution& solution) {
  return solution.y_exponent + solution.w_exponent / 2;
}

}  // namespace

void fit_robustly(FitState& state, const Rows& rows, const Adjustments& adjustments,
                  const std::function<Solved(const Rows&)>& solve, ParallelFor& runner) {
  Solved solved = solve(rows);
  const ColumnStats all = solved.solution;
  const auto count = static_cast<double>(all.rows);
  Reweigher reweigher(rows, adjustments.robust, runner);
  const auto scale_about = [&](const Solution& solution) {
    return median_magnitude(reweigher.measure(solution), all.rows, runner) / kMedianOfNormal;
  };
  // Where most rows fit exactly, the rounding of y must not make outliers of the others.
  Solution zero = solved.solution;
  std::ranges::fill(zero.coef, DoubleDouble{});
  const double y_size = scale_about(zero);
  const double least_scale =
      std::max(2 * kRoundoff * (y_size > 0 ? y_size : scale_about(solved.solution)),
               std::numeric_limits<double>::min());
  double scale = 0;
  double last_change = kInfinity;
  for (std::size_t iteration = 1;; ++iteration) {
    Solution& solution = solved.solution;
    const auto for_one_row = [&](double norm) {
      return times_power_of_two(norm / std::sqrt(count), misfit_exponent(solution));
    };
    const double found = std::max(scale_about(solution), least_scale);
    const bool damped = iteration > kUndampedIterations && found > scale / 2;
    scale = damped ? scale + (found - scale) / 4 : found;
    const Influences sums = reweigher.reweigh(scale);
    const double change = std::sqrt(sums.changes / count) * scale;
    const bool is_rounding =
        change >= std::exchange(last_change, change) &&
        change <= std::min(4 * for_one_row(solution.curve_error), 1e-6 * scale);
    const bool is_last = iteration >= adjustments.max_iterations;
    if (change <= (is_last ? 1e-9 : 1e-14) * scale || is_rounding) {
      // The slower the iterations were, the more they have left undone.
      solution.curve_error +=
          times_power_of_two(change * std::sqrt(count), -misfit_exponent(solution)) *
          static_cast<double>(iteration) / 4;
      solved.coefficients = user_coefficients(solution);
      solution.rows = all.rows;
      solution.omitted = all.omitted;
      solution.box = all.box;
      const auto terms = count - static_cast<double>(solution.dof());
      state.adjusted.downweighted = all.rows - static_cast<std::size_t>(sums.kept);
      state.adjusted.has_standard_errors = sums.kept > terms;
      state.robust_noise = {scale, scale * deviation_in_scales(sums, count, terms)};
      static_cast<Solved&>(state) = std::move(solved);
      return;
    }
    if (is_last) {
      throw ConvergenceError(text("the robust fit did not converge in ",
                                  count_of(iteration, "iteration"),
                                  "; raise max_iterations, or fit fewer terms"));
    }
    const View weights = reweigher.weights();
    Rows weighted = rows;
    weighted.weights = &weights;
    weighted.weighting = Weighting::kRelative;
    try {
      solved = solve(weighted);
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
  Reweigher reweigher(rows, adjusted().robust, runner);
  const std::span<const double> misfits = reweigher.measure(state_->solution);
  reweigher.reweigh(state_->robust_noise.scale);
  std::ranges::transform(reweigher.shares(), misfits, out.begin(), [](double share, double misfit) {
    return std::isnan(misfit) ? kNan : share;
  });
}

}  // namespace leastwise
