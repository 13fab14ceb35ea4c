// Fits that one pass over the products of their terms settles.
#include <array>
#include <cmath>
#include <leastwise/leastwise.hpp>
#include <thread>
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

TEST_CASE("planes and surfaces come from their sums") {
  for (const std::size_t pairs : {201U, 50001U}) {
    const Grid grid(pairs);
    const std::vector<double> weights(grid.y.size(), 3);
    const Options options{.weights = weights, .execution = {.threads = 3}};
    const Fit plane = fit(grid.x, grid.y, Polynomial(1), options);
    REQUIRE_UNARY(plane.method() == Method::kSums && plane.coef() == std::vector{1.0, 2.0, -3.0});
    std::vector<double> residuals(grid.y.size());
    plane.residuals(grid.x, grid.y, residuals, options.execution);
    REQUIRE_UNARY(residuals.front() == 0.5 && residuals.back() == -0.5);
    REQUIRE(close(fit(grid.x, grid.y, Polynomial(3), options).rss(), plane.rss(), 1e-15));
  }
}

TEST_CASE("a repeated column shares its coefficient") {
  const Grid grid(40);
  const std::vector<double> ones(grid.y.size(), 1);
  const Inputs a = std::vector<View>{ones, grid.x[0], grid.x[1], grid.x[0]};
  const std::array<View, 1> b{grid.y};
  const LstsqResult result = lstsq(a, b, {}, Dependence::kShortestIfPlain);
  REQUIRE_UNARY(result.rank == 3 && result.x == std::vector{1.0, 1.0, -3.0, 1.0});
  REQUIRE_UNARY(
      check::throws<DependentColumns>("column 1 and column 3", [&] { return lstsq(a, b); }));
}

// The arrays end with their last value, so that a sanitizer sees any read past it.
TEST_CASE("planes of every width at any number of rows") {
  for (std::size_t width = 2; width <= 19; ++width) {
    std::vector<double> corners((width + 1) * width);
    std::vector<double> heights(width + 1, 0.5);
    for (std::size_t j = 0; j < width; ++j) {
      corners[j * width + j] = 8;
      heights[j] += 8 * static_cast<double>(j + 1);
    }
    const Fit plane =
        fit(Inputs::row_major(corners.data(), width + 1, width), heights, Polynomial(1));
    for (std::size_t rows = 1; rows <= 35; ++rows) {
      const std::vector<double> ones(rows * width, 1);
      const std::vector expected(rows, 0.5 + static_cast<double>(width * (width + 1)) / 2);
      std::vector<double> found(rows);
      plane.evaluate(Inputs::row_major(ones.data(), rows, width), found);
      REQUIRE(found == expected);
      plane.residuals(Inputs::column_major(ones.data(), rows, width), std::span(ones).last(rows),
                      found);
      REQUIRE(found == std::vector(rows, 1 - expected[0]));
    }
  }
}

TEST_CASE("threads may be the first to use a fit together") {
  const Grid grid(40);
  const Fit plane = fit(grid.x, grid.y, Polynomial(1));
  const Curve line(fit(std::array{0, 1, 2}, std::array{1, 3, 5}, Polynomial(1)));
  std::array<double, 2> values{};
  std::array<double, 2> inverses{};
  const auto use = [&](std::size_t k) {
    plane.evaluate(Inputs::row_major(std::array{1.0, 1.0}.data(), 1, 2), {&values[k], 1});
    line.inverse(std::array{2.0}, {&inverses[k], 1});
  };
  std::thread other(use, 0);
  use(1);
  other.join();
  REQUIRE_UNARY(std::abs(values[0]) < 1e-25 && values[1] == values[0] &&
                inverses == std::array{0.5, 0.5});
}

TEST_CASE("pivoting takes the column with most left") {
  const std::vector<std::vector<double>> rows{{1, 5, 0, 4}, {0, 5, 2, 4}};
  REQUIRE(pivot_columns(rows) == std::vector<std::size_t>{1, 2});
  REQUIRE(pivot_columns(std::array{0.0, 0.0}).empty());
  REQUIRE_UNARY(check::throws<InputError>("groups of 3", [&] { return pivot_columns(rows, 3); }));
}

TEST_CASE("windows and groups of a plane") {
  const Grid grid(50000);
  const Options options{.execution = {.threads = 3}};
  const Fits groups = fit_groups(grid.x[1], grid.y, grid.x[0], 17, Polynomial(1), options);
  std::array<double, 17> values{};
  groups.evaluate(std::array{2.0}, values);
  REQUIRE_UNARY(values[0] == -5 && values[16] == 27);

  const Grid few(300);
  const Fits windows = fit_rolling(few.x, few.y, 60, Polynomial(1), options);
  REQUIRE_UNARY(windows.values().back() == few.y.back() + 0.5 && windows.coef().back() == -3);
}

}  // namespace
