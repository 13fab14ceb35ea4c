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

TEST_CASE("every row is visited once") {
  for (const unsigned threads : {0U, 1U, 7U}) {
    std::vector<int> visits(100003);
    const Execution execution{.threads = threads};
    ParallelFor(execution).run(Partition::of(visits.size(), 64, 100),
                               [&](std::size_t, std::size_t first, std::size_t end) {
                                 for (std::size_t i = first; i < end; ++i) ++visits[i];
                               });
    REQUIRE(std::ranges::all_of(visits, [](int count) { return count == 1; }));
  }
}

TEST_CASE("the earliest failure reaches the caller") {
  const Execution execution{.threads = 7};
  REQUIRE_UNARY(check::throws<std::runtime_error>("part 20.", [&] {
    ParallelFor(execution).run(Partition::of(100000, 64, 100),
                               [](std::size_t part, std::size_t, std::size_t) {
                                 if (part >= 20)
                                   throw std::runtime_error("part " + std::to_string(part) + ".");
                               });
  }));
}

TEST_CASE("a throwing poll stops every thread") {
  const Execution execution{.threads = 3, .poll = [] { throw std::runtime_error("stop"); }};
  ParallelFor runner(execution);
  REQUIRE_UNARY(check::throws<std::runtime_error>("stop", [&] {
    runner.run(Partition::of(100000, 64, 100), [&](std::size_t, std::size_t, std::size_t) {
      while (true) runner.check_cancelled();
    });
  }));
}

}  // namespace
