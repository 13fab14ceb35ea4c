// All the groups are summed about one centre, and each is then moved to its own. One that lies far
// from that centre loses some of its 32 digits, and the acceptance rule says whether too many.
#include "batch/group_lines.hpp"

#include <algorithm>
#include <mutex>

#include "batch/simd_batch.hpp"
#include "summaries/power_sums.hpp"
#include "support/iota.hpp"

namespace leastwise::detail {
namespace {

constexpr std::size_t kLineBlockRows = 4096;

// Each entry starts on a cache line.
class LineTable {
 public:
  explicit LineTable(std::size_t count) : room_((count + 1) * sizeof(LineSums)) {
    void* start = room_.data();
    std::size_t bytes = room_.size();
    entries = {static_cast<LineSums*>(std::align(64, count * sizeof(LineSums), start, bytes)),
               count};
  }

  std::span<LineSums> entries;

 private:
  LargeArray<std::byte> room_;
};

void add_rows(const Rows& rows, const View& groups, GroupedRows block, std::size_t first,
              std::size_t end, std::span<LineSums> table, ParallelFor& runner) {
  std::ranges::fill(table, LineSums{{}, {kInfinity, kInfinity, kInfinity, kInfinity}, {}, 0, 0});
  const AlignedBuffer space(kLineBlockRows, 3);
  for (; first < end; first += kLineBlockRows) {
    runner.check_cancelled();
    block.rows = std::min(kLineBlockRows, end - first);
    const auto values = [&](const View& column, std::size_t k) -> const double* {
      if (const double* const own = column.contiguous()) return own + first;
      column.read(first, block.rows, space.column(k));
      return space.column(k);
    };
    block.x = values(rows.x[0], 0);
    block.y = values(rows.y, 1);
    block.groups = values(groups, 2);
    kernel().add_line_sums(block, table.data());
  }
}

void merge_into(LineSums& own, const LineSums& other) {
  for (std::size_t k = 0; k < kRunLength; ++k) {
    const DoubleDouble sum = DoubleDouble{own.sums.hi[k], own.sums.lo[k]} +
                             DoubleDouble{other.sums.hi[k], other.sums.lo[k]};
    own.sums.hi[k] = sum.hi;
    own.sums.lo[k] = sum.lo;
    own.extremes[k] = std::min(own.extremes[k], other.extremes[k]);
  }
  own.y_squares = own.y_squares + other.y_squares;
  own.rows += other.rows;
  own.missing += other.missing;
}

// Their squares must stay in range. Those of a group that is far smaller still are refused later.
bool is_moderate(Range range) {
  return range.magnitude() > 0x1p-200 && range.magnitude() < 0x1p200;
}

}  // namespace

std::optional<std::vector<std::size_t>> fit_group_lines(const Series& whole, const View& groups,
                                                        FitsState& state, ParallelFor& runner) {
  const std::size_t count = state.status.size();
  if (state.lane_polynomial == nullptr || state.terms != 2 || whole.weights() != nullptr ||
      state.spec.units.y.origin != 0 || count == 0 || !sums_groups_in_place(count, whole.y.size()))
    return std::nullopt;
  const Inputs inputs = whole.x;
  const Rows rows = state.spec.adapt(Rows::of(inputs, whole.y, whole.options));
  std::optional<PowerSums> all;
  try {
    all = PowerSums::of(rows, 0, runner);
  } catch (const NoRows&) {
    return std::nullopt;
  }
  if (all->rounded_inputs().x || all->rounded_inputs().y || !is_moderate(all->x_range()) ||
      !is_moderate(all->y_range()))
    return std::nullopt;
  const auto centre = [](Range range) {
    return range.subtracts_exactly() ? range.min / 2 + range.max / 2 : 0;
  };
  const GroupedRows shared{0,
                           nullptr,
                           nullptr,
                           nullptr,
                           static_cast<double>(count),
                           centre(all->x_range()),
                           centre(all->y_range())};

  // Each part has a table of its own, so with many groups there are only two.
  const Partition partition = Partition::of(
      rows.size(), kLineBlockRows, 4,
      std::max(rows.size() / 8,
               std::min(64 * count, rows.size() / 2 - std::min(rows.size() / 2, kLineBlockRows))) +
          1);
  std::vector<LineTable> tables;
  tables.reserve(partition.parts);
  while (tables.size() < partition.parts) tables.emplace_back(count + 1);
  runner.run(partition, [&](std::size_t part, std::size_t first, std::size_t end) {
    add_rows(rows, groups, shared, first, end, tables[part].entries, runner);
  });
  const std::span<LineSums> table = tables[0].entries;
  state.group_starts.assign(count + 1, 0);
  for (std::size_t group = 0; group < count; ++group) {
    double given = 0;
    for (const LineTable& part : tables)
      given += part.entries[group].rows + part.entries[group].missing;
    state.group_starts[group + 1] = state.group_starts[group] + static_cast<std::size_t>(given);
  }

  std::vector<std::size_t> left;
  std::mutex mutex;
  const std::vector<std::size_t> indices = iota(count);
  runner.run(Partition::of(count, kBatchSeries, 150, count / 16 + 1),
             [&](std::size_t, std::size_t first, std::size_t end) {
               Batch batch(whole, state.group_starts, state);
               for (; first < end; first += kBatchSeries) {
                 const std::span some =
                     std::span(indices).subspan(first, std::min(kBatchSeries, end - first));
                 for (const std::size_t group : some) {
                   for (const LineTable& part : std::span(tables).subspan(1))
                     merge_into(table[group], part.entries[group]);
                 }
                 for (const std::size_t group :
                      batch.fit_lines(some, table, shared.x_centre, shared.y_centre)) {
                   const std::scoped_lock lock(mutex);
                   left.push_back(group);
                 }
               }
             });
  std::ranges::sort(left);
  return left;
}

}  // namespace leastwise::detail
