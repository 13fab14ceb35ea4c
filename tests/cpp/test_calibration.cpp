// Constraints, ridge, robust fits and curves through the public interface.
#include <array>
#include <cmath>
#include <leastwise/leastwise.hpp>
#include <vector>

#include "check.hpp"
#include "line.hpp"

namespace {

using namespace leastwise;
using check::close;

TEST_CASE("a line through the origin") {
  constexpr std::array kZero{0.0};
  const Fit line = fit(kLineX, kLineY, Polynomial(1), {}, {.through = KnownPoints{kZero, kZero}});
  REQUIRE(line.coef() == std::vector{0.0, 34.0 / 14});
  REQUIRE_UNARY(line.dof() == 3 && line.standard_errors()[0] == 0);
  REQUIRE(Fit::from_bytes(line.to_bytes()).cov() == line.cov());
}

TEST_CASE("bounds hold only the coefficients that the data push past them") {
  const Fit held =
      fit(kLineX, kLineY, Spline({0, 1, 3}, 1), {}, {.bounds = {{1, 1}, {.lower = 0}, {9, 20}}});
  REQUIRE_UNARY(held.coef()[0] == 1 && close(held.coef()[1], 1.4, 1e-15) && held.coef()[2] == 9);
  REQUIRE_UNARY(held.adjusted().fixed == 2 && held.adjusted().active_bounds == 1);
  REQUIRE_UNARY(check::throws<InputError>(
      "bounds for 1", [] { return fit(kLineX, kLineY, Polynomial(1), {}, {.bounds = {{0, 1}}}); }));
}

TEST_CASE("a ridge of as many as the rows halves a slope") {
  const Fit line = fit(kLineX, kLineY, Polynomial(1), {}, {.ridge = 4});
  REQUIRE_UNARY(close(line.coef()[1], 1, 1e-15) && close(line(1.5), 4, 1e-15));
  REQUIRE_UNARY(!line.adjusted().has_standard_errors && std::isnan(line.standard_error(1)));
  const double chosen =
      fit(kLineX, kLineY, Polynomial(1), {}, {.choose_ridge = true}).adjusted().ridge;
  REQUIRE_UNARY(chosen > 0 && chosen < 4);
}

TEST_CASE("a robust fit rejects outliers") {
  std::vector<double> x(100000);
  std::vector<double> y(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) {
    x[i] = static_cast<double>(i);
    y[i] = i % 10 == 3 ? 1e6 : 1 + 2 * x[i];
  }
  const Options options{.execution = {.threads = 3}};
  const Fit line = fit(x, y, Polynomial(1), options, {.robust = Robust::kBisquare});
  REQUIRE_UNARY(line.coef() == std::vector{1.0, 2.0} && line.adjusted().downweighted == 10000);
  std::vector<double> values(x.size());
  line.robust_weights(x, y, values);
  REQUIRE_UNARY(values[2] == 1 && values[3] == 0);
  for (std::size_t i = 0; i < x.size(); ++i) y[i] = 1 + 2 * x[i];
  Curve(line).inverse(y, values, options.execution);
  REQUIRE(values == x);
}

TEST_CASE("calculus and export") {
  const Fit parabola = fit(kLineX, kLineY, Polynomial(2));  // exactly 2 − x + x²
  const Curve curve(parabola);
  REQUIRE(curve.deriv().roots() == std::vector{0.5});
  REQUIRE(close(curve.integ()(3), 10.5, 1e-15));
  REQUIRE(curve.powers_about(1) == std::vector{2.0, 1.0, 1.0});
  REQUIRE(curve.to_c("level").find("double level(double x)") != std::string::npos);
  std::array<double, 1> lower{};
  std::array<double, 1> upper{};
  inverse_interval(parabola, std::array{4.0}, std::array{0.625}, 2, lower, upper);
  REQUIRE_UNARY(close(lower[0], 1.5, 1e-15) && close(curve(upper[0]), 5.25, 1e-15));
  REQUIRE_UNARY(
      check::throws<InputError>("several x", [&] { curve.inverse(std::array{2.0}, lower); }));
}

TEST_CASE("known points apply to streams, scores and many fits on every route") {
  const std::vector<double> x{1, 2, 3, 4};
  const std::vector<double> y{2, 5, 5, 9};
  const double zero = 0;
  Adjustments origin;
  origin.through = {View(&zero, 1), View(&zero, 1)};
  Accumulator stream(Polynomial(1));
  stream.update(x, y);
  const std::vector<Model> line{Polynomial(1)};
  for (const Route route : {Route::kPowerSums, Route::kGram, Route::kQr, Route::kAuto}) {
    force_route(route);
    CHECK(stream.fit({}, origin).coef() == std::vector{0.0, 2.1});  // Σxy / Σx²
    CHECK(fit_many(x, y, 1, line[0], {}, origin).coef()[1] == 2.1);
    CHECK(fit_rolling(x, y, 4, line[0], {}, nullptr, origin).coef()[7] == 2.1);
    CHECK(leave_one_out(x, y, line, {}, origin).parameters[0] == 1);
  }
}

TEST_CASE("dependent columns get the shortest solution on request") {
  const std::vector<double> a{1, 2, 2, 4, 3, 6};
  const std::vector<double> b{5, 10, 15};
  const View side = b;
  const LstsqResult found =
      lstsq(Inputs::row_major(a.data(), 3, 2), {&side, 1}, {}, Dependence::kShortest);
  CHECK(found.rank == 1);
  CHECK(found.x == std::vector{1.0, 2.0});
}

TEST_CASE("the examples of ISO/TS 28037") {
  const std::vector y{3.3, 5.6, 7.1, 9.3, 10.7, 12.1};
  const std::vector sigma(6, 0.5);
  const Fit line = fit(std::vector{1, 2, 3, 4, 5, 6}, y, Polynomial(1), {.sigma = sigma});
  std::array<double, 1> error{};
  Curve(line).inverse_standard_errors(std::array{10.5}, std::array{0.5}, error);
  REQUIRE_UNARY(close(line.chi2(), 1.665, 1e-3) && close(error[0], 0.322036, 1e-5));

  const std::vector x{1.2, 1.9, 2.9, 4.0, 4.7, 5.9};
  const std::vector in_x(6, 0.2);
  const std::vector in_y{0.2, 0.2, 0.2, 0.4, 0.4, 0.4};
  const Fit both = fit(x, std::vector{3.4, 4.4, 7.2, 8.5, 10.8, 13.5}, Polynomial(1),
                       {.sigma = in_y, .sigma_x = in_x});
  REQUIRE_UNARY(close(both.coef()[1], 2.1597, 1e-4) && close(both.chi2(), 2.743, 1e-3));
  REQUIRE_UNARY(close(Curve(both).deriv().standard_error(3), 0.1355, 1e-3));
}

TEST_CASE("an error that all the rows share adds only to the constant's variance") {
  std::vector cov(4, std::vector(4, 3.0));
  for (std::size_t i = 0; i < 4; ++i) cov[i][i] += 1;
  const Fit line = fit(kLineX, kLineY, Polynomial(1), {}, {.cov_y = Inputs(cov)});
  REQUIRE_UNARY(close(line.cov()[0], 3.7, 1e-14) && close(line.cov()[3], 0.2, 1e-14));
  REQUIRE_UNARY(close(line.cov_at(std::array{0.0, 1.0})[1], 3.4, 1e-14));
}

}  // namespace
