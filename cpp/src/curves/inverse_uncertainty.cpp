// How well a measured y fixes its x.
#include <algorithm>
#include <cmath>

#include "curves/calculus.hpp"
#include "curves/inverse.hpp"
#include "curves/root_bracketing.hpp"
#include "curves/uncertainty.hpp"
#include "leastwise/curve.hpp"
#include "leastwise/errors.hpp"
#include "support/format.hpp"
#include "support/iota.hpp"

namespace leastwise {
namespace {

using namespace detail;

void check_noise(const CurveState& curve, const View& y, const View& noise) {
  if (noise.size() != y.size())
    throw InputError(text("lengths differ: y has ", count_of(y.size(), "value"), " and noise has ",
                          noise.size()));
  if (std::isnan(curve.fit.state().deviation().value))
    throw InputError("the fit has no standard errors, and so no intervals");
}

std::vector<double> noise_of(const Inverses& block, const View& noise) {
  std::vector<double> values(block.y.size());
  for (std::size_t i = 0; i < values.size(); ++i) noise.read(block.rows[i], 1, &values[i]);
  return values;
}

// A walk from an inverse to where y first leaves the band. The margin is how far inside it y is.
struct Walk {
  double x;
  double margin;
  double step;
  double earlier_x = x;
  double earlier_margin = 0;
  int failures = 0;  // of the caller's functions
};

// The band is narrow near the data and wide between them, so the margin can dip below zero between
// two steps. Golden-section search gives a bracket from `a` to a point of that dip, if it has one.
std::optional<Bracket> search_dip(const BracketFunction& margin, std::size_t which, double a,
                                  double at_a, double b) {
  const auto at = [&](double x) { return margin({&x, 1}, {&which, 1})[0]; };
  constexpr double kShare = 0.381966;
  double near = a;
  double far = b;
  double best = std::lerp(a, b, kShare);
  double least = at(best);
  for (int round = 0; round < 60 && least > 0; ++round) {
    const bool goes_far = std::abs(far - best) > std::abs(near - best);
    const double x = std::lerp(best, goes_far ? far : near, kShare);
    const double value = at(x);
    if (value < least) {
      (goes_far ? near : far) = std::exchange(best, x);
      least = value;
    } else {
      (goes_far ? far : near) = x;
    }
  }
  return least <= 0 ? std::optional(Bracket{a, best, at_a, least}) : std::nullopt;
}

std::vector<double> band_ends(const CurveState& curve, const Inverses& block, double direction,
                              const BracketFunction& margin) {
  const Range data = curve.solution.box[0];
  const Range domain = curve.domain();
  const double span = std::max(data.max - data.min, 0x1p-40 * data.magnitude() + 0x1p-900);
  std::vector<std::size_t> open = iota(block.x.size());
  std::vector<Walk> walks;
  for (const double value : margin(block.x, open)) {
    const double x = block.x[walks.size()];
    walks.push_back({x, std::max(value, 0.0), std::max(0x1p-30 * span, 0x1p-48 * std::abs(x))});
  }
  std::vector<Bracket> brackets(walks.size(), {direction * kInfinity, 0, 0, 0});
  std::vector<double> x;
  while (!open.empty()) {
    x.resize(open.size());
    std::ranges::transform(open, x.begin(), [&](std::size_t i) {
      return std::clamp(walks[i].x + direction * walks[i].step, domain.min, domain.max);
    });
    const std::vector<double> margins =
        curve.where_defined(x, [&](std::size_t first, std::size_t count) {
          return margin(std::span(x).subspan(first, count), std::span(open).subspan(first, count));
        });
    std::size_t still_open = 0;
    for (std::size_t k = 0; k < open.size(); ++k) {
      Walk& walk = walks[open[k]];
      const double value = margins[k];
      const bool passed_dip = walk.margin < std::min(walk.earlier_margin, value) &&
                              2 * walk.margin < std::max(walk.earlier_margin, value);
      std::optional<Bracket> end;
      if (value <= 0) end = {walk.x, x[k], walk.margin, value};
      if (passed_dip) end = search_dip(margin, open[k], walk.earlier_x, walk.earlier_margin, x[k]);
      const double beyond = std::max({data.min - x[k], x[k] - data.max, 0.0});
      if (end) {
        brackets[open[k]] = *end;
      } else if (std::isnan(value)) {
        walk.step /= 4;
        if (++walk.failures < 40) open[still_open++] = open[k];
      } else if (x[k] != walk.x && value < kInfinity &&
                 beyond < 1e6 * span + 8 * std::abs(block.x[open[k]])) {
        // A little past where the margin would reach zero on its present course.
        const double to_zero =
            value < walk.margin ? 1.2 * walk.step * value / (walk.margin - value) : 2 * walk.step;
        const double step = std::min(std::max(to_zero, walk.step / 2), span / 128 + beyond / 8);
        walk = {x[k],   value,       std::max(step, 0x1p-48 * std::abs(x[k])),
                walk.x, walk.margin, walk.failures};
        open[still_open++] = open[k];
      }
    }
    open.resize(still_open);
  }
  return close_brackets(brackets, margin);
}

}  // namespace

// The law of propagation of uncertainty (GUM, 5.1.2), through the curve's slope.
Extrapolation Curve::inverse_standard_errors(const View& y, const View& noise,
                                             std::span<double> out,
                                             const Execution& execution) const {
  prepare_output(out, y);
  check_noise(*state_, y, noise);
  return for_each_inverse(*state_, y, execution, [&](const Inverses& block, ParallelFor& runner) {
    const std::vector<double> noises = noise_of(block, noise);
    const std::vector<double> errors = standard_errors_at(*state_, block.x, runner);
    const std::vector<double> rises = slopes(*state_, block.x, runner);
    for (std::size_t i = 0; i < noises.size(); ++i)
      out[block.rows[i]] = std::hypot(errors[i], noises[i]) / std::abs(rises[i]);
  });
}

Extrapolation Curve::inverse_interval(const View& y, const View& noise, double width,
                                      std::span<double> lower, std::span<double> upper,
                                      const Execution& execution) const {
  const CurveState& curve = *state_;
  prepare_output(lower, y);
  prepare_output(upper, y);
  check_noise(curve, y, noise);
  return for_each_inverse(curve, y, execution, [&](const Inverses& block, ParallelFor& runner) {
    const std::vector<double> noises = noise_of(block, noise);
    const auto margin = [&](std::span<const double> x, std::span<const std::size_t> which) {
      std::vector<double> levels(x.size());
      std::ranges::transform(which, levels.begin(), [&](std::size_t i) { return block.y[i]; });
      const std::vector<double> misses = curve.residuals(x, levels, runner);
      std::vector<double> margins = standard_errors_at(curve, x, runner);
      for (std::size_t k = 0; k < x.size(); ++k)
        margins[k] = width * std::hypot(margins[k], noises[which[k]]) - std::abs(misses[k]);
      return margins;
    };
    for (const auto& [out, direction] : {std::pair(lower, -1.0), std::pair(upper, 1.0)}) {
      const std::vector<double> ends = band_ends(curve, block, direction, margin);
      for (std::size_t i = 0; i < ends.size(); ++i)
        out[block.rows[i]] = std::isnan(noises[i]) ? kNan : curve.axis().to_user(ends[i]);
    }
  });
}

}  // namespace leastwise
