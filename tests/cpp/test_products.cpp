// Fits that one pass over the products of their terms settles.
#include <array>
#include <cmath>
#include <leastwise/leastwise.hpp>
#include <vector>

#include "check.hpp"

namespace {

using namespace leastwise;
using check::close;

// Each point of a grid comes twice, with opposite errors about 1 + 2·x0 − 3·x1.
struct Grid {
  explicit Grid(std::size_t pairs) {
    for (std::size_t i = 0; i < 2 * pairs; ++i) {
      x[0].push_back(static_cast<double>(i / 2 % 17));
      x[1].push_back(static_cast<double>(i / 2 % 29));
      y.push_back(1 + 2 * x[0][i] - 3 * x[1][i] + (i % 2 == 0 ? 0.5 : -0.5));
    }
  }

  std::array<std::vector<double>, 2> x;
  std::vector<double> y;
};

TEST(planes_and_surfaces_come_from_their_sums) {
  for (const std::size_t pairs : {201U, 50001U}) {
    const Grid grid(pairs);
    const std::vector<double> weights(grid.y.size(), 3);
    const Options options{.weights = weights, .execution = {.threads = 3}};
    const Fit plane = fit(grid.x, grid.y, Polynomial(1), options);
    CHECK(plane.method() == Method::kSums && plane.coef() == std::vector{1.0, 2.0, -3.0});
    std::vector<double> residuals(grid.y.size());
    plane.residuals(grid.x, grid.y, residuals, options.execution);
    CHECK(residuals.front() == 0.5 && residuals.back() == -0.5);
    CHECK(close(fit(grid.x, grid.y, Polynomial(3), options).rss(), plane.rss(), 1e-15));
  }
}

TEST(a_repeated_column_shares_its_coefficient) {
  const Grid grid(40);
  const std::vector<double> ones(grid.y.size(), 1);
  const Inputs a = std::vector<View>{ones, grid.x[0], grid.x[1], grid.x[0]};
  const std::array<View, 1> b{grid.y};
  const LstsqResult result = lstsq(a, b, {}, Dependence::kShortestIfPlain);
  CHECK(result.rank == 3 && result.x == std::vector{1.0, 1.0, -3.0, 1.0});
  CHECK(check::throws<DependentColumns>("column 1 and column 3", [&] { return lstsq(a, b); }));
}

TEST(windows_and_groups_of_a_plane) {
  const Grid grid(50000);
  const Options options{.execution = {.threads = 3}};
  const Fits groups = fit_groups(grid.x[1], grid.y, grid.x[0], 17, Polynomial(1), options);
  std::array<double, 17> values{};
  groups.evaluate(std::array{2.0}, values);
  CHECK(values[0] == -5 && values[16] == 27);

  const Grid few(300);
  const Fits windows = fit_rolling(few.x, few.y, 60, Polynomial(1), options);
  CHECK(windows.values().back() == few.y.back() + 0.5 && windows.coef().back() == -3);
}

}  // namespace
