// The point at which a fit is least certain: outside the data, or in a gap between them.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <mutex>
#include <numbers>
#include <tuple>

#include "bases/linear_basis.hpp"
#include "bases/spline_basis.hpp"
#include "predict/evaluate.hpp"
#include "predict/horner.hpp"
#include "predict/leverage.hpp"

namespace leastwise::detail {
namespace {

constexpr double kLossForWarnings = 1e6;

// The roots of orthogonal polynomials lie among the data, so outside them leverage only grows.
std::vector<std::size_t> extreme_rows(const View& x, Range range) {
  constexpr std::size_t kBlockRows = HornerCurve::kBlockRows;
  Range reached = range;
  std::size_t rows[2] = {};
  double values[kBlockRows];
  for (std::size_t first = 0; first < x.size(); first += kBlockRows) {
    const std::size_t count = std::min(kBlockRows, x.size() - first);
    x.read(first, count, values);
    if (!any_outside(values, count, reached)) continue;
    for (std::size_t i = 0; i < count; ++i) {
      if (std::isinf(values[i])) continue;
      if (values[i] < reached.min) std::tie(reached.min, rows[0]) = std::pair(values[i], first + i);
      if (values[i] > reached.max) std::tie(reached.max, rows[1]) = std::pair(values[i], first + i);
    }
  }
  std::vector<std::size_t> extremes;
  if (reached.min < range.min) extremes.push_back(rows[0]);
  if (reached.max > range.max) extremes.push_back(rows[1]);
  return extremes;
}

// Bounds the leverage of a row of unit weight anywhere in the range of a single input.
double greatest_leverage(const Solution& solution, const Rows& points, ParallelFor& runner) {
  if (dynamic_cast<const SplineBasis*>(solution.basis.get()) != nullptr) {
    // The curve is a weighted mean of the coefficients, so it varies no more than they do.
    std::vector<double> variances(solution.terms());
    for (std::size_t j = 0; j < variances.size(); ++j) {
      const double* const row = solution.inverse_r.row(j);
      for (std::size_t i = solution.inverse_r.first(j); i <= j; ++i)
        variances[i] += row[i] * row[i];
    }
    return std::ranges::max(variances);
  }
  // It is a polynomial, and so within a factor of two of its greatest value at Chebyshev points.
  std::vector<double> x(4 * solution.terms() + 1);
  if (as_curve(*solution.basis, points) == nullptr || points.size() < x.size()) return kInfinity;
  const auto [least, greatest] = solution.box[0];
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double angle =
        std::numbers::pi * static_cast<double>(i) / static_cast<double>(x.size() - 1);
    x[i] = least / 2 + greatest / 2 + (greatest / 2 - least / 2) * std::cos(angle);
  }
  std::vector<double> found(x.size());
  const Inputs grid = x;
  leverages(solution, Rows::of_points(grid), found, runner);
  return 2 * std::ranges::max(found);
}

}  // namespace

// Among the data, the curve is compared with the least precise measurement. In several inputs gaps
// are sought only where that costs little beside the curve itself. A smooth is meant to
// bridge them.
Extrapolation worst_extrapolation(const Solution& solution, const Rows& points, bool has_outsider,
                                  ParallelFor& runner) {
  const bool is_expensive = solution.smoothing || !solution.basis->functions().empty() ||
                            solution.basis->layout().local_terms > 24;
  const bool seeks_gaps =
      solution.least_weight > 0 && !solution.smoothing &&
      (points.x.size() == 1
           ? greatest_leverage(solution, points, runner) * solution.least_weight >=
                 kDoubtfulLeverage
           : !is_expensive && dynamic_cast<const LinearBasis*>(solution.basis.get()) == nullptr);
  if (!has_outsider && !seeks_gaps) return {};
  const double mean_weight = solution.mean_weight();
  const auto is_outside = [&](std::size_t row) {
    for (std::size_t input = 0; input < points.x.size(); ++input) {
      double x = 0;
      points.x[input].read(row, 1, &x);
      if (!solution.box[input].contains({x, x})) return true;
    }
    return false;
  };
  Extrapolation worst;
  std::atomic<double> to_beat = kDoubtfulLeverage;
  std::mutex mutex;
  const auto consider = [&](std::size_t row, double unscaled) {
    const double leverage = unscaled * mean_weight;
    if (leverage < to_beat) return;
    if (!(seeks_gaps && unscaled * solution.least_weight >= kDoubtfulLeverage) && !is_outside(row))
      return;
    const std::scoped_lock lock(mutex);
    worst = worse(worst, {row, leverage});
    to_beat = worst.leverage;
  };
  if (seeks_gaps || as_curve(*solution.basis, points) == nullptr ||
      !solution.basis->is_full_polynomial()) {
    // Picking out the rows takes longer than the leverage of a few built-in terms.
    for_each_leverage(
        solution,
        is_expensive && !seeks_gaps ? points.restricted_to({.outside = &solution.box}) : points,
        kLossForWarnings, runner, [&](const Tile& tile, const double* found) {
          if (kernel().scan(found, tile.design.rows).max * mean_weight < to_beat) return;
          for (std::size_t i = 0; i < tile.design.rows; ++i) consider(tile.source_row(i), found[i]);
        });
    return worst;
  }
  for (const std::size_t row : extreme_rows(points.x[0], solution.box[0])) {
    double x = 0;
    points.x[0].read(row, 1, &x);
    const Inputs point = View(&x, 1);
    for_each_leverage(solution, Rows::of_points(point), kLossForWarnings, runner,
                      [&](const Tile&, const double* found) { consider(row, found[0]); });
  }
  return worst;
}

}  // namespace leastwise::detail
