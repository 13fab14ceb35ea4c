#include "predict/evaluate.hpp"

#include <algorithm>
#include <vector>

#include "predict/horner.hpp"
#include "predict/leverage.hpp"
#include "predict/linear_predict.hpp"
#include "predict/residuals.hpp"

namespace leastwise::detail {

bool evaluate(const Solution& solution, const Rows& points, std::span<double> out,
              ParallelFor& runner) {
  check_output_size(points, out.size());
  std::vector<DoubleDouble> moved;
  if (solution.y_origin.hi != 0) solution.add_origin(moved = solution.coef);
  const std::span<const DoubleDouble> coef = moved.empty() ? solution.coef : moved;
  const double y_scale = power_of_two(solution.y_exponent);
  if (const NewtonBasis* const curve = as_curve(*solution.basis, points))
    return HornerCurve(*curve, coef).evaluate(points.x[0], y_scale, solution.box[0], out, runner);
  return write_residuals({solution, coef, {}, -y_scale, out, points.first_row}, points, runner)
      .outside;
}

Extrapolation predict(const Solution& solution, const Rows& points, std::span<double> out,
                      ParallelFor& runner) {
  if (const auto linear = LinearPredictor::of(solution, points))
    return linear->evaluate(solution, points, out, runner);
  return worst_extrapolation(solution, points, evaluate(solution, points, out, runner), runner);
}

void residuals(const Solution& solution, const Rows& rows, std::span<double> out,
               ParallelFor& runner) {
  if (const auto linear = LinearPredictor::of(solution, rows))
    return linear->residuals(solution, rows, out, runner);
  residuals_by_tiles(solution, rows, out, runner);
}

void residuals_by_tiles(const Solution& solution, const Rows& rows, std::span<double> out,
                        ParallelFor& runner) {
  check_output_size(rows, out.size());
  const ScaledColumn target = solution.target(nullptr);
  const double largest_y =
      write_residuals({solution, solution.coef, target, 1 / target.scale, out, rows.first_row},
                      rows, runner)
          .largest_y;
  if (largest_y * target.scale < 0x1p1000 || target.scale <= 1) return;
  // Some y is too large for the units of those that were fitted.
  std::vector<DoubleDouble> coef = solution.coef;
  for (DoubleDouble& value : coef) value = scaled(value, 1 / target.scale);
  write_residuals({solution, coef, ScaledColumn{nullptr, 1, target.offset / target.scale}, 1, out,
                   rows.first_row},
                  rows, runner);
}

void leverages(const Solution& solution, const Rows& points, std::span<double> out,
               ParallelFor& runner) {
  check_output_size(points, out.size());
  std::ranges::fill(out, kNan);
  for_each_leverage(solution, points, kSlightLoss, runner,
                    [&](const Tile& tile, const double* found) {
                      for (std::size_t i = 0; i < tile.design.rows; ++i)
                        out[tile.source_row(i)] = found[i];
                    });
}

}  // namespace leastwise::detail
