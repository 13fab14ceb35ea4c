// Threads that help the caller. Starting one takes as long as summing 50,000 rows, so each waits a
// moment for another job before it ends. None outlives its crew, or sleeps inside it.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace leastwise::detail {

class Crew {
 public:
  Crew();
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew();

  // Calls `job` here, and on up to `helpers` other threads if they arrive before that call returns.
  // It must not throw.
  void run(std::size_t helpers, const std::function<void()>& job);

 private:
  class Team;

  void forget_team_after_fork();

  std::unique_ptr<Team> team_;
};

}  // namespace leastwise::detail
