#include "batch/rolling.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "leastwise/errors.hpp"
#include "model/terms.hpp"
#include "predict/evaluate.hpp"
#include "support/format.hpp"

namespace leastwise {

using namespace detail;

void Windows::fit_alone(std::size_t row) const {
  runner.check_cancelled();
  const std::optional<Fit> found =
      rows_of(row, row + 1).fit_into(state, row, "the window that ends at row", {});
  if (found) record_value_and_slope(row, *found);
}

// The slope is a backward difference of second order. Built-in terms are evaluated in
// double-double, so that a tiny step loses nothing; the caller's functions leave it about ten
// digits.
void Windows::record_value_and_slope(std::size_t row, const Fit& fit) const {
  std::vector<View> columns;
  for (const View& column : points) columns.push_back(column.slice(row, 1));
  const Inputs point = std::move(columns);
  const FitState& own = fit.state();
  ParallelFor alone(whole.options.execution);
  const Rows at = own.adapt(Rows::of_points(point));
  evaluate(own.solution, at, {&state.values[row], 1}, alone);
  state.slopes[row] = kNan;
  if (points.size() > 1 || !std::isfinite(state.values[row])) return;

  double x = 0;
  at.x[0].read(0, 1, &x);
  const Range range = own.solution.box[0];
  const bool is_rough = has_functions(own.model);
  const int spacing =
      exponent_above(std::abs(x) + (is_rough ? std::abs(own.units.axis(0).origin) : 0)) - 52;
  double step =
      power_of_two(std::max(exponent_above(range.max - range.min) - (is_rough ? 20 : 32), spacing));
  if (x - 2 * step < range.min) step = -step;
  const std::array xs{x, x - step, x - 2 * step};
  const double value = state.values[row] - rounded(own.solution.y_origin);
  const Inputs near = xs;
  Rows rows = Rows::of(near, View(&value, xs.size(), 0), {});
  rows.units = &own.units;
  std::array<double, 3> gaps{};
  residuals(own.solution, rows, gaps, alone);
  state.slopes[row] = (4 * gaps[1] - 3 * gaps[0] - gaps[2]) / (2 * step) * own.units.axis(0).unit;
}

Fits fit_rolling(const Inputs& x, const View& y, std::size_t window, const Model& model,
                 const Options& options, const Inputs* at) {
  const Series whole(x, y, options);
  auto state = std::make_shared<FitsState>(whole.spec(model), y.size(), true);
  if (window < state->terms) {
    throw InputError(text("window must be at least the model's ", count_of(state->terms, "term"),
                          ", got ", window));
  }
  if (at != nullptr) check_output_size(state->spec.adapt(Rows::of_points(*at)), y.size());
  ParallelFor runner(options.execution);
  whole.check_rows(runner);
  const std::size_t incomplete = std::min(window - 1, y.size());
  for (std::size_t row = 0; row < incomplete; ++row)
    state->record_failure(row, Status::kIncompleteWindow, 0);

  const Windows windows{whole, (at == nullptr ? x : *at).columns(), at == nullptr, window, *state,
                        runner};
  const bool in_lanes = state->lane_polynomial() != nullptr && state->spec.units.y.origin == 0;
  runner.run(Partition::of(y.size() - incomplete, window, in_lanes ? 20 : 5000,
                           has_functions(model) ? SIZE_MAX : 1),
             [&](std::size_t, std::size_t first, std::size_t end) {
               if (first < end)
                 (in_lanes ? roll_power_sums : roll_gram)(windows, incomplete + first,
                                                          incomplete + end);
             });
  return Fits(std::move(state));
}

}  // namespace leastwise
