// The scale on which a function bends is unknown, so differences are taken over steps that double
// from the last places of x up to the data's range. Richardson's extrapolation of neighbouring
// steps first gains as rounding fades, and then loses as the curve bends. The best in between is
// kept.
#include "curves/differences.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "bases/design_tiles.hpp"

namespace leastwise::detail {
namespace {

constexpr std::size_t kOrder = 5;
constexpr std::size_t kMostSteps = 80;
constexpr std::size_t kPointsAtOnce = 128;

struct Value {
  DoubleDouble curve{};
  double sizes = 0;  // of the caller's terms, to which their rounding is in proportion
};

std::vector<Value> values_at(const CurveState& curve, const std::vector<double>& x,
                             ParallelFor& runner) {
  std::vector<Value> values(x.size());
  const Inputs points = x;
  for_each_tile(curve.rows_at(points), runner, *curve.solution.basis, 0, [&](std::size_t) {
    return [&](const Tile& tile) {
      for (const DesignColumn& term : std::span(tile.design.columns, tile.design.terms)) {
        const DoubleDouble coef = curve.solution.coef[term.index];
        for (std::size_t i = 0; i < tile.design.rows; ++i) {
          Value& value = values[tile.source_row(i)];
          value.curve = value.curve + Tile::value(term, i) * coef;
          if (term.lo == nullptr) value.sizes += std::abs(term.hi[i] * term.scale * coef.hi);
        }
      }
    };
  });
  return values;
}

// The first point is the one whose slope is wanted. `offset` is its distance from zero.
double extrapolate(std::span<const double> x, std::span<const Value> values, double offset) {
  std::array<double, kOrder> tableau{};
  double best = kNan;
  double least_error = kInfinity;
  for (std::size_t k = 1; k < x.size(); ++k) {
    const double step = x[k] - x[0];
    double estimate = rounded(values[k].curve - values[0].curve) / step;
    const double before = tableau.back();
    for (std::size_t order = 0; order < std::min(k, kOrder); ++order) {
      const double shorter = std::exchange(tableau[order], estimate);
      if (order + 1 < std::min(k, kOrder)) {
        const double least_step = x[k - order - 1] - x[0];
        estimate = shorter + (shorter - estimate) * least_step / (step - least_step);
      }
    }
    if (k <= kOrder) {
      best = estimate;
      continue;
    }
    const double noise =
        8 * kRoundoff * (values[0].sizes + values[k].sizes + offset * std::abs(estimate));
    const double error = std::abs(estimate - before) + noise / std::abs(x[k - kOrder] - x[0]);
    if (error < least_error) std::tie(best, least_error) = std::pair(before, error);
    if (error > 1e3 * least_error) break;
  }
  return best;
}

}  // namespace

std::vector<double> slopes_by_differences(const CurveState& curve, std::span<const double> x,
                                          ParallelFor& runner) {
  const Range range = curve.solution.box[0];
  const Axis axis = curve.axis();
  std::vector<double> found;
  for (std::size_t first = 0; first < x.size(); first += kPointsAtOnce) {
    runner.check_cancelled();
    const std::span some = x.subspan(first, std::min(kPointsAtOnce, x.size() - first));
    std::vector<double> points;
    std::vector<std::size_t> starts{0};
    for (const double at : some) {
      const double offset = std::abs(at + axis.origin);
      double reach = (range.max - at > at - range.min ? range.max : range.min) - at;
      if (reach == 0) reach = offset > 0 ? (at + axis.origin) / 16 : 1;
      const double least = std::max(0x1p-50 * std::max(offset, std::abs(at)),
                                    std::abs(reach) * power_of_two(-static_cast<int>(kMostSteps)));
      points.push_back(at);
      for (int exponent = exponent_above(least); power_of_two(exponent) <= std::abs(reach);
           ++exponent)
        points.push_back(at + std::copysign(power_of_two(exponent), reach));
      starts.push_back(points.size());
    }
    const std::vector<Value> values = values_at(curve, points, runner);
    for (std::size_t i = 0; i < some.size(); ++i) {
      const std::size_t count = starts[i + 1] - starts[i];
      const double slope =
          extrapolate(std::span(points).subspan(starts[i], count),
                      std::span(values).subspan(starts[i], count), std::abs(some[i] + axis.origin));
      found.push_back(times_power_of_two(slope * axis.unit, curve.solution.y_exponent));
    }
  }
  return found;
}

}  // namespace leastwise::detail
