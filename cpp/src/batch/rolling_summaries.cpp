// Long windows under constraints or a ridge, from merged accumulators. Those of the rows before the
// split are kept only at intervals, since adding a few rows costs less than a merge.
#include <vector>

#include "batch/rolling.hpp"
#include "leastwise/errors.hpp"

namespace leastwise::detail {

void roll_summaries(const Windows& windows, const PendingBlock& block) {
  constexpr std::size_t kRowsBetweenMarks = 256;
  constexpr double kLeastDigits = 14;
  const auto add = [&](Accumulator& summary, std::size_t start, std::size_t end) {
    const Series rows = windows.rows_between(start, end);
    summary.update(rows.x, rows.y, rows.options);
  };
  const std::size_t split = block.ends[0];
  Accumulator after(windows.state.spec.model);
  // Mark k has the rows from k intervals before the split.
  std::vector<Accumulator> marks{after};
  for (std::size_t end = split; end >= block.starts[0] + kRowsBetweenMarks;
       end -= kRowsBetweenMarks) {
    windows.runner.check_cancelled();
    marks.push_back(marks.back());
    add(marks.back(), end - kRowsBetweenMarks, end);
  }
  for (std::size_t i = 0; i < block.size(); ++i) {
    windows.runner.check_cancelled();
    add(after, block.ends[std::max<std::size_t>(i, 1) - 1], block.ends[i]);
    if (block.pending[i] == 0) continue;
    const std::size_t mark = (split - block.starts[i]) / kRowsBetweenMarks;
    Accumulator own = marks[mark];
    add(own, block.starts[i], split - mark * kRowsBetweenMarks);
    own.merge(after);
    try {
      const Fit fit = own.fit({}, *windows.whole.adjustments);
      if (fit.digits() < kLeastDigits || !fit.rss_is_resolved()) continue;
      windows.state.record(block.first + i, fit);
      windows.record_value_and_slope(block.first + i, fit);
      block.pending[i] = 0;
    } catch (const InputError&) {
      continue;  // the fit of its rows will say why
    }
  }
}

}  // namespace leastwise::detail
