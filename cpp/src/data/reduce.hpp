// One pass over the rows. A reducer has `add(const Block&)` and `merge(const Reducer&)`,
// and may have a `finish()` for the end of its part. An `inspect(block, rows read)` sees every
// block first, even an empty one. With a `serialize`, it can run in a relay.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "data/block_reader.hpp"
#include "data/distributed_pass.hpp"
#include "support/parallel_for.hpp"

namespace leastwise::detail {

// How a reducer likes to be fed.
struct BlockingPlan {
  [[nodiscard]] Partition partition(std::size_t rows) const {
    return Partition::of(rows, block_rows, nanoseconds_per_row, least_part_rows);
  }

  std::size_t block_rows;
  double nanoseconds_per_row;
  std::size_t least_part_rows = 1;  // more where a merge is expensive
};

// Rows per block that keep a copy of this many columns within about a megabyte.
inline std::size_t block_rows_for(std::size_t columns, std::size_t most) {
  return std::clamp<std::size_t>(std::bit_floor(131072 / columns), 256, most);
}

// Gives a reducer one part of the rows.
template <class Reducer>
void feed(Reducer& reducer, BlockReader& reader, ParallelFor& runner, const BlockingPlan& blocking,
          std::size_t first, std::size_t end) {
  const std::size_t checkpoint_rows =
      blocking.block_rows * (blocking.nanoseconds_per_row < 100 ? 32 : 1);
  for (std::size_t row = first; row < end; row += blocking.block_rows) {
    if (row > first && (row - first) % checkpoint_rows == 0) runner.check_cancelled();
    const std::size_t count = std::min(blocking.block_rows, end - row);
    const Block& block = reader.read(row, count);
    if constexpr (requires { reducer.inspect(block, count); }) reducer.inspect(block, count);
    if (block.rows > 0) reducer.add(block);
  }
  if constexpr (requires { reducer.finish(); }) reducer.finish();
}

// Each part of the rows gets its own reducer from `make`, and the parts merge in row order.
template <class Make>
auto reduce_here(const Rows& rows, ParallelFor& runner, const BlockingPlan& blocking,
                 const Make& make) {
  using Reducer = decltype(make());
  const auto reduce_part = [&](std::size_t first, std::size_t end) {
    Reducer reducer = make();
    BlockReader reader(rows, blocking.block_rows);
    feed(reducer, reader, runner, blocking, first, end);
    return reducer;
  };
  if (rows.size() <= blocking.block_rows) return reduce_part(0, rows.size());

  const Partition partition = blocking.partition(rows.size());

  std::vector<std::unique_ptr<Reducer>> finished(partition.parts);
  std::size_t merged = 1;
  std::mutex mutex;
  runner.run(partition, [&](std::size_t part, std::size_t first, std::size_t end) {
    auto reducer = std::make_unique<Reducer>(reduce_part(first, end));
    const std::scoped_lock lock(mutex);
    finished[part] = std::move(reducer);
    for (; finished[0] && merged < finished.size() && finished[merged]; ++merged) {
      finished[0]->merge(*finished[merged]);
      finished[merged].reset();
    }
  });
  return Reducer(std::move(*finished[0]));
}

template <class Make>
auto reduce(const Rows& rows, ParallelFor& runner, const BlockingPlan& blocking, const Make& make) {
  const auto run = [&] { return reduce_here(rows, runner, blocking, make); };
  if constexpr (requires(Archive archive) { make().serialize(archive); }) {
    if (rows.relay != nullptr) return relay_pass(*rows.relay, make, run);
  }
  return run();
}

}  // namespace leastwise::detail
