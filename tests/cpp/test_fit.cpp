// The public interface, as a native program sees it.
#include <array>
#include <cmath>
#include <leastwise/leastwise.hpp>
#include <vector>

#include "check.hpp"

namespace {

using check::close;
using check::throws;
using leastwise::Fit;
using leastwise::InputError;
using leastwise::Method;
using leastwise::Polynomial;
using leastwise::View;

constexpr std::array<double, 4> kX{0, 1, 2, 3};
constexpr std::array<double, 4> kY{1, 3, 2, 5};

TEST_CASE("a line matches the textbook formulas") {
  for (const Method method : {Method::kSums, Method::kQr}) {
    const Fit fit = leastwise::fit(kX, kY, Polynomial(1), {.method = method});
    REQUIRE_UNARY(fit.method() == method && fit.n() == 4 && fit.dof() == 2);
    REQUIRE(fit.coef() == std::vector{1.1, 1.1});
    REQUIRE_UNARY(close(fit.rss(), 2.7) && close(fit.r2(), 1 - 2.7 / 8.75));
    REQUIRE(close(fit.standard_errors()[1], std::sqrt(1.35 / 5)));
    REQUIRE(close(fit.cov()[1], -1.5 * 1.35 / 5));
    REQUIRE_UNARY(fit(9) == 11 && fit.digits() > 15);
  }
}

TEST_CASE("views take any type stride and mask") {
  const std::array<int, 10> table{0, 1, 1, 3, 2, 2, 3, 5, 4, 999};
  const std::array<bool, 5> mask{false, false, false, false, true};
  const Fit fit =
      leastwise::fit(View(table.data(), 5, 2), View(&table[1], 5, 2).masked(mask.data()),
                     Polynomial(1), {.nan_policy = leastwise::NanPolicy::kOmit});
  REQUIRE(fit.coef() == std::vector{1.1, 1.1});
  std::array<double, 2> out{};
  fit.evaluate(std::array<float, 2>{9, -1}, out);
  REQUIRE_UNARY(out[0] == 11 && std::abs(out[1]) < 1e-30);
}

TEST_CASE("a weight of two is a repeated row") {
  const std::array<double, 4> weights{1, 1, 1, 2};
  const Fit weighted = leastwise::fit(kX, kY, Polynomial(2), {.weights = weights});
  const Fit repeated =
      leastwise::fit(std::vector{0, 1, 2, 3, 3}, std::vector{1, 3, 2, 5, 5}, Polynomial(2));
  REQUIRE_UNARY(weighted.coef() == repeated.coef() && close(weighted.rss(), repeated.rss()));
}

TEST_CASE("leave one out scores every degree") {
  const std::vector<leastwise::Model> models{Polynomial(0), Polynomial(1), Polynomial(3)};
  const std::vector<double> scores = leastwise::leave_one_out(kX, kY, models).held_out;
  REQUIRE(close(scores[0], 4.0 / 3 * std::sqrt(8.75 / 4)));
  REQUIRE(close(scores[1], std::sqrt(((0.01 + 0.36) / 0.09 + (0.64 + 1.69) / 0.49) / 4), 1e-14));
  REQUIRE(std::isinf(scores[2]));
}

TEST_CASE("bad input throws") {
  REQUIRE_UNARY(throws<InputError>("negative", [] { return Polynomial(-1); }));
  REQUIRE_UNARY(throws<InputError>(
      "lengths differ", [] { return leastwise::fit(kX, View(kY.data(), 3), Polynomial(1)); }));
  REQUIRE_UNARY(
      throws<InputError>("empty", [] { return leastwise::fit(View(), View(), Polynomial(1)); }));
  REQUIRE_UNARY(throws<leastwise::RankError>("4 distinct",
                                             [] { return leastwise::fit(kX, kY, Polynomial(4)); }));
  std::array<double, 3> short_output{};
  REQUIRE_UNARY(throws<InputError>(
      "lengths differ", [&] { leastwise::fit(kX, kY, Polynomial(1)).evaluate(kX, short_output); }));
}

}  // namespace
