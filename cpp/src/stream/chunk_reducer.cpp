#include "stream/chunk_reducer.hpp"

namespace leastwise::detail {

// A long chunk is summarised apart, in the same parts with or without threads.
void Feeder::add(const Rows& given, StreamSummary& summary, const Execution& execution) {
  const Rows rows = summary.problem()->adapt(given, views_);
  const Pace pace = summary.pace(rows);
  reader_.restart(rows, pace.block_rows);
  if (rows.size() <= pace.block_rows) {
    const Block& block = reader_.read(0, rows.size());
    if (block.rows > 0) summary.add(block);
    summary.inspect(block, rows.size());
    return;
  }
  TaskRunner runner(execution, &crew_);
  const Partition partition = pace.partition(rows.size());
  const auto commit = [&](const StreamSummary& chunk) {
    if (execution.poll) execution.poll();
    summary.merge(chunk);
  };
  if (runner.threads_for(partition) > 1) {
    commit(reduce_here(rows, runner, pace, [&] {
      StreamSummary part(summary.problem());
      part.clear_like(summary);
      return part;
    }));
    return;
  }
  for (std::size_t k = 0; k < partition.parts; ++k) {
    std::optional<StreamSummary>& part = k == 0 ? chunk_ : part_;
    if (!part) part.emplace(summary.problem());
    part->clear_like(summary);
    runner.checkpoint();
    feed(*part, reader_, runner, pace, partition.start(k), partition.start(k + 1));
    if (k > 0) chunk_->merge(*part);
  }
  commit(*chunk_);
}

}  // namespace leastwise::detail
