#include <algorithm>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <vector>

#include "check.hpp"
#include "support/parallel_for.hpp"

namespace {

using leastwise::Execution;
using leastwise::detail::ParallelFor;
using leastwise::detail::Partition;

TEST(every_row_is_visited_once) {
  for (const unsigned threads : {0U, 1U, 7U}) {
    std::vector<int> visits(100003);
    const Execution execution{.threads = threads};
    ParallelFor(execution).run(Partition::of(visits.size(), 64, 100),
                               [&](std::size_t, std::size_t first, std::size_t end) {
                                 for (std::size_t i = first; i < end; ++i) ++visits[i];
                               });
    CHECK(std::ranges::all_of(visits, [](int count) { return count == 1; }));
  }
}

TEST(the_earliest_failure_reaches_the_caller) {
  const Execution execution{.threads = 7};
  CHECK(check::throws<std::runtime_error>("part 20.", [&] {
    ParallelFor(execution).run(Partition::of(100000, 64, 100),
                               [](std::size_t part, std::size_t, std::size_t) {
                                 if (part >= 20)
                                   throw std::runtime_error("part " + std::to_string(part) + ".");
                               });
  }));
}

TEST(a_throwing_poll_stops_every_thread) {
  const Execution execution{.threads = 3, .poll = [] { throw std::runtime_error("stop"); }};
  ParallelFor runner(execution);
  CHECK(check::throws<std::runtime_error>("stop", [&] {
    runner.run(Partition::of(100000, 64, 100), [&](std::size_t, std::size_t, std::size_t) {
      while (true) runner.check_cancelled();
    });
  }));
}

}  // namespace
