// Threads that help the caller. Starting one takes as long as summing 50,000 rows, so each waits a
// moment for another job before it ends. None outlives its pool, or sleeps inside it.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace leastwise::detail {

class ThreadPool {
 public:
  ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  // Calls `job` here, and on up to `extra_threads` other threads if they arrive before that call
  // returns. It must not throw.
  void run(std::size_t extra_threads, const std::function<void()>& job);

 private:
  class Workers;

  void forget_workers_after_fork();

  std::unique_ptr<Workers> workers_;
};

}  // namespace leastwise::detail
