// Series that lie side by side, and groups, which are sorted into such series.
#include <algorithm>
#include <iterator>

#include "batch/group_lines.hpp"
#include "batch/groups.hpp"
#include "batch/shared_design.hpp"
#include "batch/simd_batch.hpp"
#include "leastwise/errors.hpp"
#include "model/terms.hpp"
#include "support/format.hpp"
#include "support/iota.hpp"

namespace leastwise {
namespace {

using namespace detail;

// A series this long keeps every thread busy by itself.
constexpr std::size_t kLongSeries = 100'000;
// A longer group would leave the other lanes of its batch idle for too long.
constexpr std::size_t kLongestGroupInLanes = 1024;

// The series are the repeats of `whole`, or its slices between `starts` if there are any.
class Dispatcher {
 public:
  Dispatcher(const Series& whole, std::span<const std::size_t> starts, FitsState& state,
             const Execution& execution)
      : whole_(whole), starts_(starts), state_(state), execution_(execution), runner_(execution) {}

  // Each route takes what the one before it left.
  void run() {
    const std::size_t count = state_.status.size();
    if (count == 0) return;
    const std::size_t rows = starts_.empty() ? length(0) : starts_.back() / count;
    const bool suits_lanes = state_.lane_polynomial != nullptr;
    std::vector<std::size_t> left =
        suits_lanes && fills_lanes(count, rows) ? fit_in_lanes(rows) : iota(count);
    const bool may_share = starts_.empty() && state_.purpose == Purpose::kFit &&
                           (suits_lanes ? solves_together(left.size()) : left.size() > 1);
    if (may_share && (rows < kLongSeries || left.size() >= kBatchSeries))
      left = design_.emplace(whole_, state_.spec, runner_).fit_by_sums(left, state_, runner_);
    fit_one_by_one(std::move(left));
  }

  void fit_one_by_one(std::vector<std::size_t> left) {
    const std::size_t rows = starts_.empty() ? length(0) : starts_.back() / state_.status.size();
    const auto is_short = [&](std::size_t index) { return length(index) < kLongSeries; };
    const auto long_ones = std::ranges::stable_partition(left, is_short);
    runner_.run(
        Partition::of(left.size() - long_ones.size(), 1, 3000 + 10 * static_cast<double>(rows),
                      has_functions(state_.spec.model) ? SIZE_MAX : 1),
        [&](std::size_t, std::size_t first, std::size_t end) {
          for (std::size_t k = first; k < end; ++k) fit_alone(left[k], {});
        });
    for (const std::size_t index : long_ones) fit_alone(index, execution_);
  }

 private:
  [[nodiscard]] std::size_t length(std::size_t index) const {
    return starts_.empty() ? whole_.y.size() : starts_[index + 1] - starts_[index];
  }

  // Returns the series that need more, as those without noise do.
  std::vector<std::size_t> fit_in_lanes(std::size_t rows) {
    const Partition partition =
        Partition::of(state_.status.size(), kBatchSeries, 100 + 2 * static_cast<double>(rows));
    std::vector<std::vector<std::size_t>> left(partition.parts);
    runner_.run(partition, [&](std::size_t part, std::size_t first, std::size_t end) {
      Batch batch(whole_, starts_, state_);
      std::vector<std::size_t> indices;
      for (std::size_t index = first; index < end; ++index) {
        (!starts_.empty() && length(index) > kLongestGroupInLanes ? left[part] : indices)
            .push_back(index);
        if (indices.size() < kBatchSeries && (index + 1 < end || indices.empty())) continue;
        runner_.check_cancelled();
        std::ranges::copy(batch.fit(indices, runner_), std::back_inserter(left[part]));
        indices.clear();
      }
    });
    std::vector<std::size_t> all;
    for (const auto& some : left) all.insert(all.end(), some.begin(), some.end());
    std::ranges::sort(all);
    return all;
  }

  void fit_alone(std::size_t index, const Execution& execution) {
    runner_.check_cancelled();
    std::optional<Fit> found = design_ && length(index) < kLongSeries
                                   ? design_->fit(whole_.y.series(index))
                                   : std::nullopt;
    if (found) {
      state_.record(index, *found);
    } else if (starts_.empty()) {
      found = whole_.with([&](const View& column) { return column.series(index); })
                  .fit_into(state_, index, "series", execution);
    } else {
      found =
          whole_.slice(starts_[index], length(index)).fit_into(state_, index, "group", execution);
    }
    if (found) state_.keep(index, *found);
  }

  const Series& whole_;
  std::span<const std::size_t> starts_;
  FitsState& state_;
  const Execution& execution_;
  ParallelFor runner_;
  std::optional<SharedDesign> design_;
};

}  // namespace

Fits fit_many(const Inputs& x, const View& y, std::size_t count, const Model& model,
              const Options& options, const Adjustments& adjustments) {
  Series whole(x, y, options, adjustments);
  if (count == 0) whole = whole.slice(0, 0);
  auto state = whole.results(model, count, false);
  state->series_length = whole.y.size();
  Dispatcher(whole, {}, *state, options.execution).run();
  return Fits(std::move(state));
}

Fits fit_groups(const Inputs& x, const View& y, const View& groups, std::size_t count,
                const Model& model, const Options& options, const Adjustments& adjustments) {
  check_groups(groups, count, y.size());
  if (adjustments.cov_y)
    throw InputError("cov_y is for one fit, or for series that share it, and not for groups");
  Series sorted(x, y, options, adjustments);
  auto state = sorted.results(model, count, false);
  ParallelFor runner(options.execution);
  std::optional<std::vector<std::size_t>> left = fit_group_lines(sorted, groups, *state, runner);
  if (left && left->empty()) return Fits(std::move(state));
  if (!left) sorted.check_rows(runner);

  SortedGroups order(groups, count, runner);
  order.arrange(sorted, runner);
  state->group_starts.assign(order.starts().begin(), order.starts().end());
  Dispatcher dispatcher(sorted, order.starts(), *state, options.execution);
  left ? dispatcher.fit_one_by_one(std::move(*left)) : dispatcher.run();
  return Fits(std::move(state));
}

}  // namespace leastwise
