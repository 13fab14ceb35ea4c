#include "batch/rolling.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "curves/calculus.hpp"
#include "leastwise/errors.hpp"
#include "model/expansion.hpp"
#include "model/smooths.hpp"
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
// `usable` counts rows from the start of the block.
std::size_t dependent_after(const Windows& windows, const PendingBlock& block, std::size_t i,
                            std::span<const std::size_t> usable) {
  const Model& model = windows.state.spec.model;
  for (std::size_t count = std::min(block.size() - 1 - i, block.length(i) / 2); count >= 4;
       count /= 2) {
    const std::size_t last_start = block.starts[i + count];
    if (usable[block.ends[i] - block.starts[0]] - usable[last_start - block.starts[0]] >=
            2 * windows.state.terms &&
        is_dependent(windows.rows_between(block.starts[i], block.ends[i + count]), model) &&
        is_dependent(windows.rows_between(last_start, block.ends[i]), model))
      return count;
  }
  return 0;
}

// Whether a stream could give the fit.
bool needs_only_a_summary(const Series& rows, const Model& model) {
  const Adjustments& given = *rows.adjustments;
  return !given.choose_ridge && given.robust == Robust::kNo &&
         given.cov_type == CovType::kClassical && !given.drop_dependent && !rows.options.sigma_x &&
         !rows.options.clusters && !has_smooth(model) && absorbed_in(model) == nullptr;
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

bool Windows::is_short(std::size_t row, std::size_t length, std::size_t usable) const {
  const bool is_cut = length < bounds.whole_length();
  const std::optional<Status> why =
      is_cut || usable < bounds.min_rows()
          ? Status::kIncompleteWindow
          : shortage(usable, state.purpose == Purpose::kFit ? state.terms : 1);
  if (why) state.record_failure(row, *why, is_cut ? 0 : usable);
  return why.has_value();
}

void Windows::fit_pending(const PendingBlock& block) const {
  const std::size_t first = block.first;
  const std::span pending = block.pending;
  const Series rows = rows_of(block);
  const std::vector<std::size_t> usable = count_usable_before(rows);
  const auto usable_in = [&](std::size_t i) {
    return usable[block.ends[i] - block.starts[0]] - usable[block.starts[i] - block.starts[0]];
  };
  for (std::size_t i = 0; i < pending.size(); ++i) {
    if (pending[i] != 0 && is_short(first + i, block.length(i), usable_in(i))) pending[i] = 0;
  }
  const bool is_plain = state.purpose == Purpose::kFit;
  const std::size_t length = std::max(block.length(0), block.length(block.size() - 1));
  if (!is_plain && needs_only_a_summary(whole, state.spec.model) && merges_windows(length) &&
      std::ranges::count(pending, 1) > 0)
    roll_summaries(*this, block);
  const auto is_worth_rolling = [&] {
    return tries_gram_of_windows(state.job(), length) && std::ranges::count(pending, 1) > 8;
  };
  const auto roll_from = [&](const auto& reference) {
    try {
      roll_gram(*this, block, reference());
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
            rows_between(block.starts[i], block.ends[i]).fit_into(state, row, "window", {})) {
      record_value_and_slope(row, *found);
      if (references++ < kMaxReferences && is_worth_rolling()) roll_from([&] { return *found; });
    } else if (is_plain) {
      for (std::size_t k = dependent_after(*this, block, i, usable); k > 0; --k) {
        if (std::exchange(pending[i + k], 0) != 0)
          state.record_failure(row + k, Status::kDependentTerms, usable_in(i + k));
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

Fits fit_rolling(const Inputs& x, const View& y, const Window& window, const Model& model,
                 const Options& options, const Inputs* at, const Adjustments& adjustments) {
  if (adjustments.cov_y)
    throw InputError("cov_y is for one fit, or for series that share it, and not for windows");
  Series whole(x, y, options, adjustments);
  auto state = whole.results(model, y.size(), true);
  if (window.rows > 0 && state->purpose == Purpose::kFit && window.rows < state->terms) {
    throw InputError(text("window must be at least the model's ", count_of(state->terms, "term"),
                          ", got ", window.rows));
  }
  if (at != nullptr) check_output_size(state->spec.adapt(Rows::of_points(*at)), y.size());
  ParallelFor runner(options.execution);
  whole.check_rows(runner);
  WindowBounds bounds(window, y.size(), runner);
  std::vector<View> points;
  if (at != nullptr) points.assign(at->columns().begin(), at->columns().end());
  if (bounds.groups) {
    bounds.groups->arrange(whole, runner);
    for (View& column : points) bounds.groups->arrange(std::array{&column}, runner);
    state->places = bounds.groups->places();
  }
  for (std::size_t row = bounds.size(); row < y.size(); ++row)
    state->record_failure(row, Status::kNoWindow, 0);

  const Windows windows{whole, at == nullptr ? whole.x : points, at == nullptr, bounds, *state,
                        runner};
  const bool is_plane =
      reads_in_lanes(state->spec) && state->spec.units.are_plain() && rolls_planes(state->job());
  const bool in_lanes =
      is_plane || (state->lane_polynomial != nullptr && state->spec.units.y.origin == 0);
  // A part sums the rows of its first window again, which must not outweigh its own.
  const std::size_t least =
      std::max(std::min(bounds.longest(), bounds.size() / 4), in_lanes ? std::size_t{4096} : 1);
  runner.run(
      Partition::of(bounds.size(), 1, in_lanes ? 20 : 5000,
                    has_functions(model) ? SIZE_MAX : least),
      [&](std::size_t, std::size_t first, std::size_t end) {
        if (in_lanes) return roll_in_lanes(windows, first, end);
        for (WindowQueue queue(bounds, first, end); queue.size() > 0;) {
          runner.check_cancelled();
          std::vector<std::uint8_t> pending(queue.block_from(0), 1);
          windows.fit_pending({queue.first(), queue.starts.data(), queue.ends.data(), pending});
          queue.drop(pending.size());
        }
      });
  return Fits(std::move(state));
}

Fits fit_rolling(const Inputs& x, const View& y, std::size_t window, const Model& model,
                 const Options& options, const Inputs* at, const Adjustments& adjustments) {
  if (window == 0) throw InputError("window must be at least 1, got 0");
  return fit_rolling(x, y, Window{.rows = window}, model, options, at, adjustments);
}

}  // namespace leastwise
