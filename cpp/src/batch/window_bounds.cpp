#include "batch/window_bounds.hpp"

#include <algorithm>
#include <numeric>

#include "leastwise/errors.hpp"
#include "support/format.hpp"

namespace leastwise {
namespace detail {
namespace {

constexpr std::size_t kBoundsAtOnce = 256;

void check_window(const Window& window, std::size_t rows) {
  if (rows >= INT32_MAX)
    throw InputError(text(rows, " rows are above the limit of 2e9 for windows"));
  if (window.rows > 0 && window.duration > 0)
    throw InputError("a window has a count of rows or a duration, not both");
  if (window.is_centred && window.rows % 2 == 0)
    throw InputError(text("a centred window needs an odd count of rows",
                          window.rows > 0 ? text(", got ", window.rows) : ""));
  if (window.rows > 0 && window.min_rows > window.rows)
    throw InputError(text("min_rows is ", window.min_rows.value_or(0), ", above the window's ",
                          count_of(window.rows, "row")));
  if ((window.duration > 0 || !window.times.empty()) && window.times.size() != rows)
    throw InputError(text("lengths differ: on has ", count_of(window.times.size(), "value"),
                          " and y has ", rows));
  if (window.groups) check_groups(*window.groups, window.group_count, rows);
}

}  // namespace

WindowBounds::WindowBounds(const Window& window, std::size_t rows, ParallelFor& runner)
    : group_starts_{0, rows},
      behind_(std::min(window.rows == 0    ? rows
                       : window.is_centred ? window.rows / 2
                                           : window.rows - 1,
                       rows)),
      ahead_(std::min(window.is_centred ? window.rows / 2 : 0, rows)),
      min_rows_(window.min_rows.value_or(0)),
      whole_length_(window.min_rows ? 0 : window.rows) {
  check_window(window, rows);
  if (window.groups) {
    const std::span starts = groups.emplace(*window.groups, window.group_count, runner).starts();
    group_starts_.assign(starts.begin(), starts.end());
  }
  if (!window.times.empty()) find_starts(window, runner);
  for (std::size_t k = 1; window.duration == 0 && k < group_starts_.size(); ++k)
    longest_ =
        std::max(longest_, std::min(group_starts_[k] - group_starts_[k - 1], behind_ + ahead_ + 1));
}

void WindowBounds::find_starts(const Window& window, ParallelFor& runner) {
  const LargeArray<std::uint32_t>* const places = groups ? groups->places().get() : nullptr;
  const LargeArray<std::int64_t> moved(places == nullptr ? 0 : window.times.size());
  for (std::size_t row = 0; row < moved.size(); ++row) moved[(*places)[row]] = window.times[row];
  const std::span<const std::int64_t> times = places == nullptr ? window.times : moved;
  const auto row_at = [&](std::size_t place) {
    return places == nullptr
               ? place
               : static_cast<std::size_t>(std::ranges::find(*places, place) - places->begin());
  };
  if (window.duration > 0) starts_ = large_vector<std::uint32_t>(size());
  for (std::size_t k = 1; k < group_starts_.size(); ++k) {
    if (k % 1024 == 0) runner.check_cancelled();
    for (std::size_t i = group_starts_[k - 1], start = i; i < group_starts_[k]; ++i) {
      if (i > group_starts_[k - 1] && times[i] < times[i - 1]) {
        throw InputError(text("the times are out of order: that of row ", row_at(i),
                              " is before that of row ", row_at(i - 1), "; sort the rows by time"));
      }
      if (window.duration == 0) continue;
      while (static_cast<std::uint64_t>(times[i]) - static_cast<std::uint64_t>(times[start]) >=
             window.duration)
        ++start;
      starts_[i] = static_cast<std::uint32_t>(start);
      longest_ = std::max(longest_, i + 1 - start);
    }
  }
}

void WindowBounds::fill(std::size_t first, std::size_t count, std::uint32_t* starts,
                        std::uint32_t* ends) const {
  auto next = std::ranges::upper_bound(group_starts_, first);
  for (std::size_t done = 0; done < count; ++next) {
    const auto least = static_cast<std::int32_t>(next[-1]);
    const auto limit = static_cast<std::int32_t>(*next);
    const auto behind = static_cast<std::int32_t>(behind_);
    const auto ahead = static_cast<std::int32_t>(ahead_);
    auto row = static_cast<std::int32_t>(first + done);
    for (const std::size_t stop = std::min(count, *next - first); done < stop; ++done, ++row) {
      starts[done] = static_cast<std::uint32_t>(std::max(row - behind, least));
      ends[done] = static_cast<std::uint32_t>(row + 1 + std::min(ahead, limit - row - 1));
    }
  }
  if (!starts_.empty()) std::copy_n(&starts_[first], count, starts);
}

void WindowQueue::reach(std::size_t count) {
  const std::size_t known = starts.size();
  if (count <= known) return;
  count = std::min(std::max(count, known + kBoundsAtOnce), size());
  starts.resize(count);
  ends.resize(count);
  bounds_.fill(first_ + known, count - known, &starts[known], &ends[known]);
}

// A block has no more windows than its first has rows, unless it is short. So one that expands
// starts afresh each time that it has doubled.
std::size_t WindowQueue::block_from(std::size_t window) {
  reach(window + 1);
  const std::uint32_t split = ends[window];
  const std::size_t most =
      std::min(size(), window + std::max<std::size_t>(kBoundsAtOnce, split - starts[window]));
  while (starts.size() < most && starts.back() < split) reach(starts.size() + 1);
  const std::span known = std::span(starts).subspan(window, std::min(most, starts.size()) - window);
  return window + static_cast<std::size_t>(std::ranges::lower_bound(known, split) - known.begin());
}

void WindowQueue::drop(std::size_t count) {
  first_ += count;
  starts.erase(starts.begin(), starts.begin() + static_cast<std::ptrdiff_t>(count));
  ends.erase(ends.begin(), ends.begin() + static_cast<std::ptrdiff_t>(count));
}

}  // namespace detail

WindowPlaces window_places(const Window& window, std::size_t rows) {
  const Execution execution;
  detail::ParallelFor runner(execution);
  const detail::WindowBounds bounds(window, rows, runner);
  const std::vector<std::uint32_t> zeros(rows);
  WindowPlaces sorted{zeros, zeros, zeros};
  if (bounds.size() > 0) bounds.fill(0, bounds.size(), sorted.starts.data(), sorted.ends.data());
  WindowPlaces found = sorted;
  for (std::uint32_t row = 0; row < rows; ++row) {
    const std::uint32_t place =
        bounds.groups && bounds.groups->places() ? (*bounds.groups->places())[row] : row;
    found.order[place] = row;
    found.starts[row] = sorted.starts[place];
    found.ends[row] = sorted.ends[place];
  }
  return found;
}

}  // namespace leastwise
