// The algebra of the sums reducer: parts equal the whole, whatever their ranges.
#include <cstddef>
#include <vector>

#include "check.hpp"
#include "solve/coefficients.hpp"
#include "solve/from_power_sums.hpp"
#include "summaries/power_sums.hpp"

namespace {

using namespace leastwise;
using namespace leastwise::detail;

// A cubic in k on x = 2^30 + k, plus noise that is orthogonal to every cubic.
struct Cubic {
  std::vector<double> x;
  std::vector<double> y;

  Cubic() {
    constexpr double kFourthDifference[] = {1, -4, 6, -4, 1};
    for (std::size_t i = 0; i < 10000; ++i) {
      const auto k = static_cast<double>(i);
      x.push_back(0x1p30 + k);
      y.push_back(k * k * k + 1000 * kFourthDifference[i % 5]);
    }
  }

  [[nodiscard]] PowerSums sums(std::size_t first, std::size_t count) const {
    const Inputs inputs = View(&x[first], count);
    const Options options;
    ParallelFor runner(options.execution);
    return PowerSums::of(Rows::of(inputs, View(&y[first], count), options), 3, runner);
  }
};

void check_is_the_cubic(const PowerSums& sums) {
  const Solution solution = as_gram(sums, Polynomial(3)).solve();
  REQUIRE(sums.rows() == 10000);
  REQUIRE(user_coefficients(solution).values == std::vector{-0x1p90, 3 * 0x1p60, -3 * 0x1p30, 1.0});
  const double rss = times_power_of_two(70e6 * 2000, -2 * solution.y_exponent);
  REQUIRE(std::abs(solution.rss.value.hi - rss) <= solution.rss.error);
  REQUIRE(solution.rss.error < 1e-6 * rss);
}

TEST_CASE("one pass gives the exact fit") { check_is_the_cubic(Cubic().sums(0, 10000)); }

TEST_CASE("single rows merge in any order") {
  const Cubic data;
  for (const std::size_t step : {1U, 9999U, 3571U}) {
    PowerSums total(3);
    for (std::size_t i = 0; i < 10000; ++i) total.merge(data.sums(i * step % 10000, 1));
    check_is_the_cubic(total);
  }
}

TEST_CASE("merging with nothing changes nothing") {
  PowerSums sums = Cubic().sums(0, 10000);
  sums.merge(PowerSums(3));
  check_is_the_cubic(sums);
}

}  // namespace
