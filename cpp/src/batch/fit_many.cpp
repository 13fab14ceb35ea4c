// Series that lie side by side, and groups, which are sorted into such series.
#include <algorithm>
#include <mutex>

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
// A batch of so many rows takes as long as the fixed costs of a single fit.
constexpr double kRowsWorthOneFit = 50;

// The series are the repeats of `whole`, or its slices between `starts` if there are any.
class Dispatcher {
 public:
  Dispatcher(const Series& whole, std::span<const std::size_t> starts, FitsState& state,
             const Execution& execution)
      : whole_(whole), starts_(starts), state_(state), execution_(execution), runner_(execution) {}

  void run() {
    const std::size_t count = state_.status.size();
    const double rows = static_cast<double>(
        starts_.empty() ? length(0) : starts_.back() / std::max<std::size_t>(count, 1));
    const bool suits_lanes = state_.lane_polynomial() != nullptr && !seem_free_of_noise();
    const bool in_lanes = suits_lanes && (count >= kBatchSeries / 2 ||
                                          rows < kRowsWorthOneFit * static_cast<double>(count));
    std::vector<std::size_t> left;  // by the sums of a shared design
    if (!suits_lanes && starts_.empty() && count > 1 &&
        (length(0) < kLongSeries || count >= kBatchSeries))
      left = design_.emplace(whole_, state_.spec, runner_).fit_by_sums(state_, runner_);
    const double cost = in_lanes ? 100 + 2 * rows : 3000 + 10 * rows;
    const bool is_tied_here = has_functions(state_.spec.model);
    runner_.run(Partition::of(design_ ? left.size() : count, in_lanes ? kBatchSeries : 1, cost,
                              is_tied_here ? SIZE_MAX : 1),
                [&](std::size_t, std::size_t first, std::size_t end) {
                  if (in_lanes) return fit_in_lanes(first, end);
                  for (std::size_t k = first; k < end; ++k) fit_or_put_off(design_ ? left[k] : k);
                });
    std::ranges::sort(put_off_);
    for (const std::size_t index : put_off_) fit_alone(index, execution_);
  }

 private:
  [[nodiscard]] std::size_t length(std::size_t index) const {
    return starts_.empty() ? whole_.y.size() : starts_[index + 1] - starts_[index];
  }

  // Lanes have no second pass, which a shared design has. The first few series speak for all.
  bool seem_free_of_noise() {
    if (!starts_.empty() || !whole_.x[0].is_shared() || state_.status.size() < 4 * kBatchSeries)
      return false;
    Batch batch(whole_, starts_, state_);
    return batch.fit(iota(kBatchSeries), runner_).size() > kBatchSeries / 2 &&
           batch.shared_their_powers();
  }

  void fit_in_lanes(std::size_t first, std::size_t end) {
    Batch batch(whole_, starts_, state_);
    std::vector<std::size_t> indices;
    for (std::size_t index = first; index < end; ++index) {
      if (!starts_.empty() && length(index) > kLongestGroupInLanes) {
        fit_or_put_off(index);
      } else {
        indices.push_back(index);
      }
      if (indices.size() < kBatchSeries && (index + 1 < end || indices.empty())) continue;
      runner_.check_cancelled();
      for (const std::size_t unsettled : batch.fit(indices, runner_)) fit_or_put_off(unsettled);
      indices.clear();
    }
  }

  void fit_or_put_off(std::size_t index) {
    runner_.check_cancelled();
    if (length(index) < kLongSeries) return fit_alone(index, {});
    const std::scoped_lock lock(mutex_);
    put_off_.push_back(index);
  }

  void fit_alone(std::size_t index, const Execution& execution) {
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
  std::mutex mutex_;
  std::vector<std::size_t> put_off_;
};

}  // namespace

Fits fit_many(const Inputs& x, const View& y, std::size_t count, const Model& model,
              const Options& options) {
  Series whole(x, y, options);
  if (count == 0) whole = whole.slice(0, 0);
  auto state = std::make_shared<FitsState>(whole.spec(model), count, false);
  state->series_length = whole.y.size();
  Dispatcher(whole, {}, *state, options.execution).run();
  return Fits(std::move(state));
}

Fits fit_groups(const Inputs& x, const View& y, const View& groups, std::size_t count,
                const Model& model, const Options& options) {
  if (groups.size() != y.size()) {
    throw InputError(
        text("lengths differ: by has ", count_of(groups.size(), "value"), " and y has ", y.size()));
  }
  if (std::max(y.size(), count) >= UINT32_MAX - 2) {
    throw InputError(text(std::max(y.size(), count), " rows or groups are above the limit of 4e9"));
  }
  Series sorted(x, y, options);
  auto state = std::make_shared<FitsState>(sorted.spec(model), count, false);
  ParallelFor runner(options.execution);
  sorted.check_rows(runner);

  const SortedGroups order(sorted, groups, count, runner);
  state->group_starts.assign(order.starts().begin(), order.starts().end());
  Dispatcher(sorted, order.starts(), *state, options.execution).run();
  return Fits(std::move(state));
}

}  // namespace leastwise
