#include "stream/chunk_reducer.hpp"

namespace leastwise::detail {

// A long chunk is summarised apart, in the same parts with or without threads.
void ChunkReducer::add(const Rows& given, StreamSummary& summary, const Execution& execution) {
  const Rows rows = summary.spec()->adapt(given, views_);
  const BlockingPlan blocking = summary.blocking(rows);
  reader_.restart(rows, blocking.block_rows);
  if (rows.size() <= blocking.block_rows) {
    const Block& block = reader_.read(0, rows.size());
    if (block.rows > 0) summary.add(block);
    summary.inspect(block, rows.size());
    return;
  }
  ParallelFor runner(execution, &pool_);
  const Partition partition = blocking.partition(rows.size());
  const auto commit = [&](const StreamSummary& chunk) {
    if (execution.poll) execution.poll();
    summary.merge(chunk);
  };
  if (runner.threads_for(partition) > 1) {
    commit(reduce_here(rows, runner, blocking, [&] {
      StreamSummary part(summary.spec());
      part.clear_like(summary);
      return part;
    }));
    return;
  }
  for (std::size_t k = 0; k < partition.parts; ++k) {
    std::optional<StreamSummary>& part = k == 0 ? chunk_ : part_;
    if (!part) part.emplace(summary.spec());
    part->clear_like(summary);
    runner.check_cancelled();
    feed(*part, reader_, runner, blocking, partition.start(k), partition.start(k + 1));
    if (k > 0) chunk_->merge(*part);
  }
  commit(*chunk_);
}

}  // namespace leastwise::detail
