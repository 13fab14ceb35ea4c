// Other bases, matrices, inference and scores through the public interface.
#include <array>
#include <cmath>
#include <cstdint>
#include <leastwise/leastwise.hpp>
#include <numbers>
#include <vector>

#include "check.hpp"
#include "line.hpp"

namespace {

using namespace leastwise;
using check::close;

TEST_CASE("a callback is a term") {
  const Model model = Polynomial(0) + Function("twice", [](double x) { return 2 * x; });
  const Fit found = fit(kLineX, kLineY, model);
  REQUIRE(found.names() == std::vector<std::string>{"1", "twice"});
  REQUIRE(found.coef() == std::vector{1.0, 1.0});
  REQUIRE_UNARY(check::throws<InputError>("log returned -inf at row 0", [] {
    return fit(kLineX, kLineY, Function("log", [](double x) { return std::log(x); }));
  }));
  REQUIRE_UNARY(check::throws<RankError>("x and same", [] {
    return fit(kLineX, kLineY, Polynomial(1) + Function("same", [](double x) { return x; }));
  }));
}

TEST_CASE("splines and waves") {
  std::vector<double> x;
  std::vector<double> y;
  for (int i = 0; i <= 4000; ++i) {
    x.push_back(i / 100.0);
    y.push_back(std::abs(x.back() - 10) + 3 * std::cos(2 * std::numbers::pi * x.back() / 7));
  }
  const Fit found =
      fit(x, y, Spline({0, 10, 25, 40}, 1) + Fourier(7), {.execution = {.threads = 3}});
  const std::vector<double> expected{10, 0, 15, 30, 0, 3};
  for (std::size_t j = 0; j < expected.size(); ++j)
    REQUIRE(std::abs(found.coef()[j] - expected[j]) < 1e-13);
  REQUIRE_UNARY(check::throws<InputError>("outside the spline's knots", [&] { return found(41); }));
}

TEST_CASE("a matrix in either order") {
  constexpr std::array<double, 8> kByRows{1, 0, 1, 1, 1, 2, 1, 3};
  constexpr std::array<float, 8> kByColumns{1, 1, 1, 1, 0, 1, 2, 3};
  const std::vector<std::vector<int>> columns{{1, 1, 1, 1}, {0, 1, 2, 3}};
  for (const Inputs& a : {Inputs::row_major(kByRows.data(), 4, 2),
                          Inputs::column_major(kByColumns.data(), 4, 2), Inputs(columns)}) {
    const LstsqResult found = lstsq(a, kLineY);
    REQUIRE(found.x == std::vector{1.0, 2.0});
    REQUIRE(close(found.rss[0], 4));
  }
}

TEST_CASE("errors of predictions and diagnostics") {
  const Fit line = fit(kLineX, kLineY, Polynomial(1));
  REQUIRE(close(line.standard_error(0), std::sqrt(2 * 0.7)));
  REQUIRE(close(line.cov()[1], -0.6));
  const Diagnostics found = line.diagnostics(kLineX, kLineY);
  REQUIRE(close(found.leverage[1], 0.3));
  REQUIRE(close(found.held_out[0], 1 / 0.3));

  std::array<double, 2> values{};
  REQUIRE(!line.evaluate(std::array{1.0, 4.0}, values));
  const Extrapolation far = line.evaluate(std::array{1.0, 11.5}, values);
  REQUIRE_UNARY(far.row == 1 && close(far.leverage, 20.25) && values[1] == 24);
}

TEST_CASE("held out scores") {
  const std::vector<Model> candidates{Polynomial(1), Polynomial(3)};
  const double expected = std::sqrt((1 / 0.09 + 1 / 0.49) / 2);
  const Scores scores = leave_one_out(kLineX, kLineY, candidates);
  REQUIRE_UNARY(close(scores.held_out[0], expected) && close(scores.training[0], 1));
  REQUIRE(std::isinf(scores.held_out[1]));
  REQUIRE(close(k_fold(kLineX, kLineY, candidates, kLineX, 4).held_out[0], expected));
  REQUIRE(
      close(forecast(kLineX, kLineY, candidates, 2).held_out[0], std::sqrt((4 + 100.0 / 9) / 2)));
}

TEST_CASE("nanosecond times keep their bits") {
  constexpr std::int64_t kStart = 1'700'000'000'000'000'001;
  const std::array ticks{kStart, kStart + 1, kStart + 2, kStart + 3};
  REQUIRE(fit(View(ticks).as(Quantity::kTime, 1), kLineY, Polynomial(1)).coef()[1] == 2e9);
}

}  // namespace
