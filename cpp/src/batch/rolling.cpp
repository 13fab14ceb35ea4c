#include "batch/rolling.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "curves/calculus.hpp"
#include "leastwise/errors.hpp"
#include "model/expansion.hpp"
#include "model/terms.hpp"
#include "predict/evaluate.hpp"
#include "support/format.hpp"

namespace leastwise {

using namespace detail;

namespace {

// A block has room for two stretches without noise, and for an outlier beside them.
constexpr std::size_t kMaxReferences = 3;

bool is_dependent(const Series& rows, const Model& model) {
  try {
    static_cast<void>(fit(rows.x, rows.y, model, rows.options));
  } catch (const InputError& error) {
    return dynamic_cast<const RankError*>(&error) != nullptr;
  }
  return false;
}

// How many of the windows after a dependent one are surely dependent too. They are if the terms are
// dependent on all their rows together. One huge row could fake that, so the terms must also be
// dependent on the rows that they all share, and not merely for want of rows.
// `usable` counts rows from the start of the first window, and has an entry for the last window's
// end.
std::size_t dependent_after(const Windows& windows, std::size_t row,
                            std::span<const std::size_t> usable) {
  const std::size_t most = usable.size() - 1 - windows.length;
  const Model& model = windows.state.spec.model;
  for (std::size_t count = std::min(most, windows.length / 2); count >= 4; count /= 2) {
    if (usable[windows.length] - usable[count] >= 2 * windows.state.terms &&
        is_dependent(windows.rows_of(row, row + count + 1), model) &&
        is_dependent(windows.whole.slice(row + count + 1 - windows.length, windows.length - count),
                     model))
      return count;
  }
  return 0;
}

// For each row, how many of those before it are usable.
std::vector<std::size_t> count_usable_before(const Series& series) {
  const Inputs inputs = series.x;
  const Rows rows = Rows::of(inputs, series.y, series.options);
  std::vector<std::size_t> counts(rows.size() + 1);
  BlockReader reader(rows, rows.size());
  const Block& block = reader.read(0, rows.size());
  for (std::size_t i = 0; i < block.rows; ++i) counts[block.source_row(i) + 1] = 1;
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  return counts;
}

}  // namespace

void Windows::fit_pending(std::size_t first, std::span<std::uint8_t> pending) const {
  const Series rows = rows_of(first, first + pending.size());
  const std::vector<std::size_t> usable = count_usable_before(rows);
  const auto fail = [&](std::size_t i, Status why) {
    const std::size_t count = usable[i + length] - usable[i];
    state.record_failure(first + i, shortage(count, state.terms).value_or(why), count);
    pending[i] = 0;
  };
  const bool is_plain = state.purpose == Purpose::kFit;
  for (std::size_t i = 0; is_plain && i < pending.size(); ++i) {
    if (usable[i + length] - usable[i] < state.terms) fail(i, Status::kTooFewRows);
  }
  const auto is_worth_rolling = [&] {
    return tries_gram_of_windows(state.job(), length) && std::ranges::count(pending, 1) > 8;
  };
  const auto roll_from = [&](const auto& reference) {
    try {
      roll_gram(*this, first, pending, reference());
    } catch (const InputError&) {
      return;  // each window will say why
    }
  };
  Options options = rows.options;
  if (!is_linear(state.spec.model)) options.method = Method::kQr;  // for its well-conditioned basis
  if (is_worth_rolling()) roll_from([&] { return fit(rows.x, rows.y, state.spec.model, options); });
  for (std::size_t i = 0, references = 0; i < pending.size(); ++i) {
    if (std::exchange(pending[i], 0) == 0) continue;
    runner.check_cancelled();
    const std::size_t row = first + i;
    if (const auto found =
            rows_of(row, row + 1).fit_into(state, row, "the window that ends at row", {})) {
      record_value_and_slope(row, *found);
      if (references++ < kMaxReferences && is_worth_rolling()) roll_from([&] { return *found; });
    } else if (is_plain) {
      for (std::size_t k = dependent_after(*this, row, std::span(usable).subspan(i)); k > 0; --k) {
        if (pending[i + k] != 0) fail(i + k, Status::kDependentTerms);
      }
    }
  }
}

void Windows::record_value_and_slope(std::size_t row, const Fit& fit) const {
  std::vector<View> columns;
  for (const View& column : points) columns.push_back(column.slice(row, 1));
  const Inputs point = std::move(columns);
  const FitState& own = fit.state();
  ParallelFor alone(whole.options.execution);
  const Rows at = own.adapt(Rows::of_points(point));
  evaluate(own.solution, at, {&state.values[row], 1}, alone);
  own.add_effects(at, 1, {&state.values[row], 1});
  state.slopes[row] = kNan;
  const auto has_levels = [](const Family& family) {
    return std::holds_alternative<Categorical>(family.part);
  };
  if (points.size() > 1 || !std::isfinite(state.values[row]) ||
      (is_composite(own.model) && std::ranges::any_of(expand(own.model, 1).families, has_levels)))
    return;

  double x = 0;
  at.x[0].read(0, 1, &x);
  state.slopes[row] = slopes(CurveState(fit), {&x, 1}, alone)[0];
}

Fits fit_rolling(const Inputs& x, const View& y, std::size_t window, const Model& model,
                 const Options& options, const Inputs* at, const Adjustments& adjustments) {
  if (adjustments.cov_y)
    throw InputError("cov_y is for one fit, or for series that share it, and not for windows");
  const Series whole(x, y, options, adjustments);
  auto state = whole.results(model, y.size(), true);
  if (window < (state->purpose == Purpose::kFit ? state->terms : 1)) {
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
  const bool in_lanes = state->lane_polynomial != nullptr && state->spec.units.y.origin == 0;
  runner.run(Partition::of(y.size() - incomplete, window, in_lanes ? 20 : 5000,
                           has_functions(model) ? SIZE_MAX : 1),
             [&](std::size_t, std::size_t first, std::size_t end) {
               if (in_lanes && first < end)
                 return roll_power_sums(windows, incomplete + first, incomplete + end);
               for (; first < end; first += window) {
                 std::vector<std::uint8_t> pending(std::min(window, end - first), 1);
                 windows.fit_pending(incomplete + first, pending);
               }
             });
  return Fits(std::move(state));
}

}  // namespace leastwise
