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

TEST(a_line_matches_the_textbook_formulas) {
  for (const Method method : {Method::kSums, Method::kQr}) {
    const Fit fit = leastwise::fit(kX, kY, Polynomial(1), {.method = method});
    CHECK(fit.method() == method && fit.n() == 4 && fit.dof() == 2);
    CHECK(fit.coef() == std::vector{1.1, 1.1});
    CHECK(close(fit.rss(), 2.7) && close(fit.r2(), 1 - 2.7 / 8.75));
    CHECK(close(fit.standard_errors()[1], std::sqrt(1.35 / 5)));
    CHECK(close(fit.cov()[1], -1.5 * 1.35 / 5));
    CHECK(fit(9) == 11 && fit.digits() > 15);
  }
}

TEST(views_take_any_type_stride_and_mask) {
  const std::array<int, 10> table{0, 1, 1, 3, 2, 2, 3, 5, 4, 999};
  const std::array<bool, 5> mask{false, false, false, false, true};
  const Fit fit =
      leastwise::fit(View(table.data(), 5, 2), View(&table[1], 5, 2).masked(mask.data()),
                     Polynomial(1), {.nan_policy = leastwise::NanPolicy::kOmit});
  CHECK(fit.coef() == std::vector{1.1, 1.1});
  std::array<double, 2> out{};
  fit.evaluate(std::array<float, 2>{9, -1}, out);
  CHECK(out[0] == 11 && std::abs(out[1]) < 1e-30);
}

TEST(a_weight_of_two_is_a_repeated_row) {
  const std::array<double, 4> weights{1, 1, 1, 2};
  const Fit weighted = leastwise::fit(kX, kY, Polynomial(2), {.weights = weights});
  const Fit repeated =
      leastwise::fit(std::vector{0, 1, 2, 3, 3}, std::vector{1, 3, 2, 5, 5}, Polynomial(2));
  CHECK(weighted.coef() == repeated.coef() && close(weighted.rss(), repeated.rss()));
}

TEST(leave_one_out_scores_every_degree) {
  const std::vector<leastwise::Model> models{Polynomial(0), Polynomial(1), Polynomial(3)};
  const std::vector<double> scores = leastwise::leave_one_out(kX, kY, models).held_out;
  CHECK(close(scores[0], 4.0 / 3 * std::sqrt(8.75 / 4)));
  CHECK(close(scores[1], std::sqrt(((0.01 + 0.36) / 0.09 + (0.64 + 1.69) / 0.49) / 4), 1e-14));
  CHECK(std::isinf(scores[2]));
}

TEST(bad_input_throws) {
  CHECK(throws<InputError>("negative", [] { return Polynomial(-1); }));
  CHECK(throws<InputError>("lengths differ",
                           [] { return leastwise::fit(kX, View(kY.data(), 3), Polynomial(1)); }));
  CHECK(throws<InputError>("empty", [] { return leastwise::fit(View(), View(), Polynomial(1)); }));
  CHECK(throws<leastwise::RankError>("4 distinct",
                                     [] { return leastwise::fit(kX, kY, Polynomial(4)); }));
  std::array<double, 3> short_output{};
  CHECK(throws<InputError>(
      "lengths differ", [&] { leastwise::fit(kX, kY, Polynomial(1)).evaluate(kX, short_output); }));
}

}  // namespace
