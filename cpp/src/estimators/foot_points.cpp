#include "estimators/foot_points.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "curves/calculus.hpp"

namespace leastwise::detail {
namespace {

constexpr int kMostProjections = 60;

double squared(double value) { return value * value; }

double x_cost(const Measurements& rows, std::size_t i, double at) {
  return at == rows.x[i] ? 0 : squared((rows.x[i] - at) / rows.sigma_x[i]);
}

// How one row's search stands.
struct Descent {
  double step = 0;   // to the nearest point of the tangent
  double share = 1;  // of that, which the next trial takes
};

}  // namespace

// Each row steps along its tangent, as far as the secant of its last two steps suggests. It stays
// where it is, and tries half as far, if that would take it further from the curve.
FootPoints::FootPoints(const CurveState& curve, const Measurements& rows, std::vector<double> start,
                       ParallelFor& runner)
    : x(std::move(start)), residuals(x.size(), kInfinity), slopes(x.size()) {
  const Range domain = curve.domain();
  const auto cost = [&](std::size_t i, double at, double residual) {
    return x_cost(rows, i, at) + squared(residual / rows.sigma[i]);
  };
  std::vector<Descent> descents(x.size());
  std::vector<double> trial = x;
  for (int round = 0; round < kMostProjections; ++round) {
    runner.check_cancelled();
    const std::vector<double> misfits =
        curve.where_defined(trial, [&](std::size_t first, std::size_t count) {
          return curve.residuals(std::span(trial).subspan(first, count),
                                 std::span(rows.y).subspan(first, count), runner);
        });
    const std::vector<double> gradients =
        curve.where_defined(trial, [&](std::size_t first, std::size_t count) {
          return detail::slopes(curve, std::span(trial).subspan(first, count), runner);
        });
    bool is_moving = false;
    for (std::size_t i = 0; i < x.size(); ++i) {
      auto& [step, share] = descents[i];
      const double slope = gradients[i] / curve.axis().unit;
      const double distance = cost(i, trial[i], misfits[i]);
      if (std::isfinite(slope) && distance <= cost(i, x[i], residuals[i]) * (1 + 1e-9)) {
        const double spread = std::hypot(rows.sigma[i], slope * rows.sigma_x[i]);
        const double gap = rows.x[i] - trial[i];
        const double next = gap + (misfits[i] - slope * gap) / spread *
                                      (slope * rows.sigma_x[i] / spread) * rows.sigma_x[i];
        const double secant = (trial[i] - x[i]) / (step - next);
        share = secant > 0 ? std::min(secant, 8.0) : 1;
        step = next;
        x[i] = trial[i];
        residuals[i] = misfits[i];
        slopes[i] = slope;
      } else {
        share /= 2;
      }
      trial[i] = std::clamp(x[i] + share * step, domain.min, domain.max);
      const double tolerance = curve.pieces.empty() ? 1e-9 : 1e-14;
      is_moving = is_moving || std::abs(trial[i] - x[i]) >
                                   tolerance * rows.sigma_x[i] * (1 + std::sqrt(distance)) +
                                       4 * kRoundoff * std::abs(x[i]);
    }
    if (!is_moving) break;
  }
  for (std::size_t i = 0; i < x.size(); ++i) {
    chi2 += cost(i, x[i], residuals[i]);
    const double wanted = x[i] + descents[i].step;
    if ((x[i] == domain.min && wanted < x[i]) || (x[i] == domain.max && wanted > x[i])) {
      slopes[i] = 0;
      held_chi2 += x_cost(rows, i, x[i]);
    }
  }
}

}  // namespace leastwise::detail
