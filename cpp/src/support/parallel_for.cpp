#include "support/parallel_for.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <exception>
#include <mutex>

#ifdef __linux__
#include <sched.h>
#endif

namespace leastwise::detail {
namespace {

// Long beside a merge of two parts, and beside the start of a thread.
constexpr double kPartNanoseconds = 20e3;
constexpr double kThreadNanoseconds = 60e3;
constexpr std::size_t kMaxParts = 128;
constexpr std::chrono::milliseconds kPollInterval{20};

// Unwinds a worker once the caller has cancelled.
struct Cancelled : std::exception {};

}  // namespace

unsigned available_threads() {
  unsigned count = 0;
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    count = static_cast<unsigned>(CPU_COUNT(&allowed));
  }
#endif
  if (count == 0) count = std::max(1U, std::thread::hardware_concurrency());
  if (const char* const setting = std::getenv("OMP_NUM_THREADS")) {
    const long limit = std::strtol(setting, nullptr, 10);
    if (limit > 0) count = static_cast<unsigned>(std::min<long>(count, limit));
  }
  return count;
}

Partition Partition::of(std::size_t rows, std::size_t grain_size, double nanoseconds_per_row,
                        std::size_t least_rows) {
  const auto worthwhile = static_cast<std::size_t>(kPartNanoseconds / nanoseconds_per_row);
  std::size_t parts =
      std::clamp<std::size_t>(rows / std::max({worthwhile, least_rows, grain_size}), 1, kMaxParts);
  parts = std::bit_floor(parts);  // shares evenly among the usual numbers of threads
  return {.rows = rows,
          .grain_size = grain_size,
          .parts = parts,
          .nanoseconds = static_cast<double>(rows) * nanoseconds_per_row};
}

std::size_t ParallelFor::threads_for(const Partition& partition) const {
  // A pool that outlasts the call is usually waiting already.
  const double worthwhile = &pool_ == &own_pool_ ? kThreadNanoseconds : kPartNanoseconds;
  const std::size_t useful =
      std::min(partition.parts, static_cast<std::size_t>(partition.nanoseconds / worthwhile));
  if (useful <= 1) return 1;
  return std::min<std::size_t>(useful,
                               execution_.threads == 0 ? available_threads() : execution_.threads);
}

void ParallelFor::run(const Partition& partition, const Task& task) {
  const std::size_t parts = partition.parts;
  std::atomic<std::size_t> next = 0;
  std::mutex failure_mutex;
  std::exception_ptr failure;
  std::size_t failed_part = parts;
  const auto work = [&] {
    for (std::size_t part = next++; part < parts; part = next++) {
      try {
        if (part > 0) check_cancelled();
        task(part, partition.start(part), partition.start(part + 1));
      } catch (const Cancelled&) {
        return;
      } catch (...) {
        // Parts start in order, so every earlier one still finishes and may take this place.
        next = parts;
        const std::scoped_lock lock(failure_mutex);
        if (part < failed_part) {
          failed_part = part;
          failure = std::current_exception();
        }
      }
    }
  };

  pool_.run(threads_for(partition) - 1, std::ref(work));
  if (failure) std::rethrow_exception(failure);
}

void ParallelFor::check_cancelled() {
  if (cancelled_.load(std::memory_order_relaxed)) throw Cancelled{};
  if (!execution_.poll || std::this_thread::get_id() != caller_) return;
  const Clock::time_point now = Clock::now();
  if (now < next_poll_) return;
  const bool first_visit = next_poll_ == Clock::time_point{};
  next_poll_ = now + kPollInterval;
  if (first_visit) return;
  try {
    execution_.poll();
  } catch (...) {
    cancelled_ = true;
    throw;
  }
}

}  // namespace leastwise::detail
