#include "support/thread_pool.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <list>
#include <new>
#include <thread>

namespace leastwise::detail {
namespace {

constexpr std::chrono::microseconds kPatience{100};

// Whether the condition came true in time.
template <class Condition>
bool wait_briefly(const Condition& holds) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

// Being woken from a plain join takes five times as long as the thread takes to end.
void join(pthread_t thread) {
#ifdef __linux__
  if (wait_briefly([&] { return pthread_tryjoin_np(thread, nullptr) == 0; })) return;
#endif
  pthread_join(thread, nullptr);
}

}  // namespace

class ThreadPool::Workers {
 public:
  Workers() = default;
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  ~Workers() {
    dismissed_ = true;
    for (const Worker& worker : threads_) join(worker.thread);
  }

  void run(std::size_t extra_threads, const std::function<void()>& job) {
    job_ = &job;
    open_slots_ = extra_threads;
    spawn(extra_threads);
    job();
    open_slots_ = 0;
    while (!wait_briefly([&] { return busy_ == 0; })) std::this_thread::sleep_for(kPatience);
  }

  const pid_t process = getpid();

 private:
  struct Worker {
    explicit Worker(Workers& of) : owner(of) {}

    Workers& owner;
    pthread_t thread{};
    std::atomic<bool> has_ended = false;
  };

  // One that ends just after it was counted is missed for one job, which the others then do.
  void spawn(std::size_t count) {
    threads_.remove_if([](Worker& worker) {
      const bool has_ended = worker.has_ended;
      if (has_ended) join(worker.thread);
      return has_ended;
    });
    while (threads_.size() < count) {
      try {
        threads_.emplace_back(*this);
      } catch (const std::bad_alloc&) {
        return;
      }
      Worker& worker = threads_.back();
      if (pthread_create(&worker.thread, nullptr, start, &worker) == 0) continue;
      threads_.pop_back();
      return;  // the threads that did start share the work
    }
  }

  static void* start(void* argument) {
    auto& worker = *static_cast<Worker*>(argument);
    worker.owner.serve(worker);
    return nullptr;
  }

  void serve(Worker& self) {
    while (wait_briefly([&] { return open_slots_ > 0 || dismissed_; }) && !dismissed_) {
      ++busy_;  // before taking a slot, so that the caller cannot miss it
      std::size_t slots = open_slots_;
      if (slots > 0 && open_slots_.compare_exchange_strong(slots, slots - 1)) (*job_)();
      --busy_;
    }
    self.has_ended = true;
  }

  std::list<Worker> threads_;
  const std::function<void()>* job_ = nullptr;
  std::atomic<std::size_t> open_slots_ = 0;
  std::atomic<std::size_t> busy_ = 0;
  std::atomic<bool> dismissed_ = false;
};

ThreadPool::ThreadPool() = default;

ThreadPool::~ThreadPool() { forget_workers_after_fork(); }

// Its threads do not exist in the child, so they cannot be joined.
void ThreadPool::forget_workers_after_fork() {
  if (workers_ && workers_->process != getpid()) {
    [[maybe_unused]] const Workers* const abandoned = workers_.release();
  }
}

void ThreadPool::run(std::size_t extra_threads, const std::function<void()>& job) {
  if (extra_threads == 0) return job();
  forget_workers_after_fork();
  if (!workers_) workers_ = std::make_unique<Workers>();
  workers_->run(extra_threads, job);
}

}  // namespace leastwise::detail
