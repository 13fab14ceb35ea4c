// Runs numbered tasks, on threads that end with the call unless it brings a pool of its own.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <thread>

#include "leastwise/options.hpp"
#include "support/thread_pool.hpp"

namespace leastwise::detail {

// Processors that this process may run on, at most OMP_NUM_THREADS.
unsigned available_threads();

// A range of rows cut into parts. The cuts depend on the job alone and never on the number of
// threads, so that rounding does not either.
struct Partition {
  std::size_t rows;
  std::size_t grain_size;
  std::size_t parts;
  double nanoseconds;  // a rough cost of the whole job

  // Parts are whole multiples of `grain_size` rows.
  static Partition of(std::size_t rows, std::size_t grain_size, double nanoseconds_per_row,
                      std::size_t least_rows = 1);

  // The first row of a part, or the end of the one before.
  [[nodiscard]] std::size_t start(std::size_t part) const {
    return part == parts ? rows : (rows + grain_size - 1) / grain_size * part / parts * grain_size;
  }
};

// Lives for one call of the library.
class ParallelFor {
 public:
  using Task = std::function<void(std::size_t part, std::size_t first, std::size_t end)>;

  explicit ParallelFor(const Execution& execution, ThreadPool* pool = nullptr)
      : execution_(execution), pool_(pool == nullptr ? own_pool_ : *pool) {}

  // Runs the task on every part. Of several exceptions, the earliest part's is rethrown.
  void run(const Partition& partition, const Task& task);

  [[nodiscard]] std::size_t threads_for(const Partition& partition) const;

  // Tasks call this between blocks. It throws if the caller has cancelled.
  void check_cancelled();

 private:
  using Clock = std::chrono::steady_clock;

  const Execution& execution_;
  ThreadPool own_pool_;
  ThreadPool& pool_;
  std::thread::id caller_ = std::this_thread::get_id();
  Clock::time_point next_poll_;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace leastwise::detail
