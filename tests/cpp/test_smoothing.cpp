// Smooths through the public interface.
#include <array>
#include <cmath>
#include <leastwise/leastwise.hpp>
#include <vector>

#include "check.hpp"

namespace {

using namespace leastwise;
using check::close;

// The natural spline through (0, a), (1, b) and (2, a) has ∫f″² = 6·(b − a)². So with lam = 1/9 the
// fit to 0, 3, 0 is 1/2, 2, 1/2, and the third eigenvalue of its hat matrix is 1/2.
TEST_CASE("a smoothing spline of three points") {
  constexpr std::array kX{2.0, 0.0, 1.0};
  constexpr std::array kY{0.0, 0.0, 3.0};
  for (const Smooth& smooth : {Smooth(1.0 / 9), Smooth(Spline({0, 1, 2}), 1.0 / 9)}) {
    const Fit found = Fit::from_bytes(fit(kX, kY, smooth).to_bytes());
    REQUIRE_UNARY(close(found(0), 0.5, 1e-15) && close(found(1), 2, 1e-15));
    REQUIRE_UNARY(close(found.edf(), 2.5, 1e-15) && close(found.residual_dof(), 0.5, 1e-15));
    REQUIRE_UNARY(close(Curve(found).deriv()(-7), 2.25, 1e-15) && close(found(4), -4, 1e-15));
    REQUIRE_UNARY(close(Curve(found).integ()(2), 2.875, 1e-15));
    REQUIRE_UNARY(close(found.standard_error(1), std::sqrt(3 * 2.0 / 3), 1e-14));
  }
}

TEST_CASE("strengths are chosen for curves, sums, surfaces and streams") {
  std::array<std::vector<double>, 2> x;
  std::vector<double> y;
  for (int i = 0; i < 3000; ++i) {
    x[0].push_back(std::fmod(i * 0.6180339887, 1.0));
    x[1].push_back(std::fmod(i * 0.4142135624, 1.0));
    y.push_back(std::sin(6 * x[0].back()) + 0.1 * std::sin(1e3 * i * i));
  }
  const Smooth smooth(Spline({0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1}));
  const Model first = of_columns(smooth, {0});
  const Model second = of_columns(smooth, {1});
  Accumulator stream(first + second);
  stream.update(x, y);
  const std::array<std::array<double, 1>, 2> point{{{0.25}, {0.5}}};
  for (const Fit& found : {fit(x, y, of_columns(Smooth(), {0})), fit(x, y, first),
                           fit(x, y, first + second), fit(x, y, first * second), stream.fit(),
                           fit(x, y, first, {}, {.robust = Robust::kHuber})}) {
    double value = 0;
    found.evaluate(point, {&value, 1});
    REQUIRE_UNARY(close(value, std::sin(1.5), 0.02) && found.smooths()[0].edf < 40);
  }
  double effect = 0;
  double error = 0;
  partial_effect(stream.fit(), effect_inputs(stream.fit())[1], point, {&effect, 1}, {&error, 1});
  REQUIRE_UNARY(std::abs(effect) < 3 * error && error < 0.01);
  REQUIRE_THROWS_AS(static_cast<void>(fit(x, y, first + of_columns(Smooth(), {1}))), InputError);
}

}  // namespace
