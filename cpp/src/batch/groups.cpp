#include "batch/groups.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <utility>

#include "leastwise/errors.hpp"
#include "support/format.hpp"

namespace leastwise::detail {
namespace {

constexpr std::size_t kLabelBlock = 2048;

// Sets each row's label, with `count` for no group. Returns whether they never fall.
bool read_labels(const View& groups, std::size_t first, std::size_t count,
                 std::span<std::uint32_t> labels) {
  const auto limit = static_cast<double>(count);
  double values[kLabelBlock];
  for (std::size_t done = 0; done < labels.size(); done += kLabelBlock) {
    const std::size_t rows = std::min(kLabelBlock, labels.size() - done);
    groups.read(first + done, rows, values);
    std::transform(values, values + rows, &labels[done], [&](double value) {
      return static_cast<std::uint32_t>(value >= 0 && value < limit ? value : limit);
    });
  }
  return std::ranges::is_sorted(labels);
}

}  // namespace

void check_groups(const View& groups, std::size_t count, std::size_t rows) {
  if (groups.size() != rows)
    throw InputError(
        text("lengths differ: by has ", count_of(groups.size(), "value"), " and y has ", rows));
  if (std::max(rows, count) >= UINT32_MAX - 2)
    throw InputError(text(std::max(rows, count), " rows or groups are above the limit of 4e9"));
}

SortedGroups::SortedGroups(const View& groups, std::size_t count, ParallelFor& runner)
    : starts_(count + 1) {
  LargeArray<std::uint32_t> places(groups.size());
  // Each part has a tally of its own, which must stay small beside its rows.
  const Partition partition =
      Partition::of(places.size(), kLabelBlock, 2, std::max(places.size() / 8, 8 * count));
  std::atomic<bool> is_in_order = true;
  runner.run(partition, [&](std::size_t, std::size_t first, std::size_t end) {
    if (!read_labels(groups, first, count, places.subspan(first, end - first))) is_in_order = false;
  });
  for (std::size_t part = 1; part < partition.parts; ++part) {
    const std::size_t first = partition.start(part);
    if (places[first - 1] > places[first]) is_in_order = false;
  }
  if (is_in_order) {
    for (std::size_t group = 0, row = 0; group <= count; starts_[group++] = row) {
      while (row < places.size() && places[row] < group) ++row;
    }
    return;
  }

  std::vector<std::uint32_t> next(partition.parts * (count + 1));
  runner.run(partition, [&](std::size_t part, std::size_t first, std::size_t end) {
    for (std::size_t row = first; row < end; ++row) ++next[part * (count + 1) + places[row]];
  });
  std::uint32_t total = 0;
  for (std::size_t group = 0; group <= count; ++group) {
    starts_[group] = total;
    for (std::size_t at = group; at < next.size(); at += count + 1)
      next[at] = std::exchange(total, total + next[at]);
  }
  runner.run(partition, [&](std::size_t part, std::size_t first, std::size_t end) {
    for (std::size_t row = first; row < end; ++row)
      places[row] = next[part * (count + 1) + places[row]]++;
  });
  places_ = std::make_shared<const LargeArray<std::uint32_t>>(std::move(places));
}

void SortedGroups::arrange(std::span<View* const> columns, ParallelFor& runner) {
  if (!places_) return;
  const std::size_t first = copies_.size();
  for (const View* const column : columns)
    copies_.emplace_back(column->size() * (column->encoding().bytes + 1U));
  runner.run({columns.size(), 1, columns.size(), 5 * static_cast<double>(places_->size())},
             [&](std::size_t k, std::size_t, std::size_t) {
               *columns[k] = columns[k]->rearranged(*places_, copies_[first + k].data());
             });
}

void SortedGroups::arrange(Series& rows, ParallelFor& runner) {
  std::vector<View*> columns;
  rows.for_each_column([&](View& column) { columns.push_back(&column); });
  arrange(columns, runner);
}

}  // namespace leastwise::detail
