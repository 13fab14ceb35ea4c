#include "evaluate.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <mutex>

#include "bases/newton_basis.hpp"
#include "leastwise/polyval.hpp"
#include "leverage.hpp"
#include "residuals.hpp"

namespace leastwise {
namespace detail {
namespace {

constexpr std::size_t kBlockRows = 2048;
constexpr double kLossForWarnings = 1e6;

bool any_outside(const double* values, std::size_t count, Range range) {
  const Extent extent = kernel().scan(values, count);
  if (!std::isnan(extent.sum)) return !range.contains(Range::of(extent));
  return std::ranges::any_of(std::span(values, count),
                             [&](double x) { return x < range.min || x > range.max; });
}

// Calls `visit(values, first row, count)` on blocks of a column.
template <class Visit>
void for_each_block(const View& x, double nanoseconds_per_row, TaskRunner& runner,
                    const Visit& visit) {
  const double* const direct = x.contiguous();
  const auto visit_part = [&](std::size_t, std::size_t first, std::size_t end) {
    for (std::size_t row = first; row < end; row += kBlockRows) {
      if (row > first) runner.checkpoint();
      const std::size_t count = std::min(kBlockRows, end - row);
      double converted[kBlockRows];
      if (direct == nullptr) x.read(row, count, converted);
      visit(direct == nullptr ? converted : direct + row, row, count);
    }
  };
  if (x.size() <= kBlockRows) {
    visit_part(0, 0, x.size());
    return;
  }
  runner.run(Partition::of(x.size(), kBlockRows, nanoseconds_per_row), std::ref(visit_part));
}

// A polynomial in one variable needs no design matrix.
bool evaluate_by_horner(const NewtonBasis& basis, std::span<const Pair> coef, double y_scale,
                        Range range, const View& x, std::span<double> out, TaskRunner& runner) {
  std::vector<Pair> padded;
  const std::span all = basis.is_full_polynomial() ? coef : padded = basis.with_constant(coef);
  std::atomic<bool> outside = false;
  for_each_block(x, 0.5 + 0.15 * static_cast<double>(coef.size()), runner,
                 [&](const double* values, std::size_t first, std::size_t count) {
                   kernel().newton_evaluate(basis.form(), all.data(), {}, y_scale, values, count,
                                            &out[first]);
                   if (!outside && any_outside(values, count, range)) outside = true;
                 });
  return outside;
}

const NewtonBasis* as_curve(const Solution& solution, const Rows& points) {
  return points.x.size() == 1 ? dynamic_cast<const NewtonBasis*>(solution.basis.get()) : nullptr;
}

// Calls `visit(source row, leverage)`, from any thread.
template <class Visit>
void for_each_leverage(const Solution& solution, const Rows& points, double max_loss,
                       TaskRunner& runner, const Visit& visit) {
  for_each_tile(points, runner, *solution.basis, 0, [&](std::size_t capacity) {
    return [&, values = OrthonormalValues(solution, capacity, max_loss)](const Tile& tile) mutable {
      const double* const found = values.leverages(tile);
      for (std::size_t i = 0; i < tile.design.rows; ++i) visit(tile.source_row(i), found[i]);
    };
  });
}

// The roots of orthogonal polynomials lie among the data, so outside them leverage only grows.
std::vector<std::size_t> extreme_rows(const View& x, Range range) {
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

}  // namespace

bool evaluate(const Solution& solution, const Rows& points, std::span<double> out,
              TaskRunner& runner) {
  check_output_size(points, out.size());
  std::vector<Pair> moved;
  if (solution.y_origin.hi != 0) solution.add_origin(moved = solution.coef);
  const std::span<const Pair> coef = moved.empty() ? solution.coef : moved;
  const double y_scale = power_of_two(solution.y_exponent);
  if (const NewtonBasis* const curve = as_curve(solution, points)) {
    return evaluate_by_horner(*curve, coef, y_scale, solution.box[0], points.x[0], out, runner);
  }
  return write_residuals({solution, coef, {}, -y_scale, out, points.first_row}, points, runner)
      .outside;
}

void residuals(const Solution& solution, const Rows& rows, std::span<double> out,
               TaskRunner& runner) {
  check_output_size(rows, out.size());
  const Target target = solution.target(nullptr);
  const double largest_y =
      write_residuals({solution, solution.coef, target, 1 / target.scale, out, rows.first_row},
                      rows, runner)
          .largest_y;
  if (largest_y * target.scale < 0x1p1000 || target.scale <= 1) return;
  // Some y is too large for the units of those that were fitted.
  std::vector<Pair> coef = solution.coef;
  for (Pair& value : coef) value = scaled(value, 1 / target.scale);
  write_residuals(
      {solution, coef, Target{nullptr, 1, target.offset / target.scale}, 1, out, rows.first_row},
      rows, runner);
}

void leverages(const Solution& solution, const Rows& points, std::span<double> out,
               TaskRunner& runner) {
  check_output_size(points, out.size());
  std::ranges::fill(out, kNan);
  for_each_leverage(solution, points, kSlightLoss, runner,
                    [&](std::size_t row, double leverage) { out[row] = leverage; });
}

Extrapolation worst_extrapolation(const Solution& solution, const Rows& points,
                                  TaskRunner& runner) {
  const double mean_weight = solution.total_weight / static_cast<double>(solution.rows);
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
    if (leverage < to_beat || !is_outside(row)) return;
    const std::scoped_lock lock(mutex);
    if (leverage < to_beat || (leverage == worst.leverage && row > worst.row)) return;
    worst = {row, leverage};
    to_beat = leverage;
  };
  if (as_curve(solution, points) == nullptr || !solution.basis->is_full_polynomial()) {
    for_each_leverage(solution, points, kLossForWarnings, runner, consider);
    return worst;
  }
  for (const std::size_t row : extreme_rows(points.x[0], solution.box[0])) {
    double x = 0;
    points.x[0].read(row, 1, &x);
    const Inputs point = View(&x, 1);
    for_each_leverage(solution, Rows::of_points(point), kLossForWarnings, runner,
                      [&](std::size_t, double leverage) { consider(row, leverage); });
  }
  return worst;
}

}  // namespace detail

void polyval(std::span<const double> coef, const View& x, std::span<double> out,
             const Execution& execution) {
  using namespace detail;
  check_output_size(Rows::of_points(x), out.size());
  std::vector<Pair> pairs(std::max<std::size_t>(coef.size(), 1));
  std::ranges::transform(coef, pairs.begin(), pair);
  TaskRunner runner(execution);
  constexpr double kLargest = std::numeric_limits<double>::max();
  const NewtonBasis powers(pairs.size() - 1, true, 0, {});
  if (!evaluate_by_horner(powers, pairs, 1, {-kLargest, kLargest}, x, out, runner)) return;
  for_each_block(x, 1, runner, [&](const double* values, std::size_t first, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) out[first + i] += 0 * values[i];
  });
}

}  // namespace leastwise
