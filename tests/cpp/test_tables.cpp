// Keys, categories, clusters and absorbed effects through the public interface.
#include <array>
#include <cmath>
#include <cstdint>
#include <leastwise/leastwise.hpp>
#include <string_view>
#include <vector>

#include "check.hpp"

namespace {

using namespace leastwise;
using check::close;

constexpr std::array kSites{0, 0, 1, 1};
constexpr std::array kYields{1.0, 3.0, 4.0, 8.0};

TEST_CASE("keys are numbered as they first come") {
  const std::array<std::string_view, 4> keys{"north", "a rather long name", {}, "north"};
  std::array<std::int32_t, 4> numbers{};
  Grouping grouping;
  grouping.add(keys, numbers);
  REQUIRE(numbers == std::array<std::int32_t, 4>{0, 1, -1, 0});
  REQUIRE(grouping.key(1) == keys[1]);
}

TEST_CASE("the terms of a category are its means") {
  const Fit means = fit(kSites, kYields, Categorical({"a", "b"}), {}, {.cov_type = CovType::kHc0});
  REQUIRE_UNARY(close(means.coef()[0], 2, 1e-15) && close(means.coef()[1], 6, 1e-15));
  REQUIRE_UNARY(close(means.standard_errors()[1], std::sqrt(2.0), 1e-15));
  REQUIRE(Fit::from_bytes(means.to_bytes()).cov() == means.cov());
}

TEST_CASE("the error of a mean of two clusters is half their difference") {
  const Fit mean = fit(kSites, kYields, Polynomial(0), {.clusters = View(kSites)});
  REQUIRE_UNARY(close(mean.standard_errors()[0], 2, 1e-15) && noise_dof(mean) == 1);
}

TEST_CASE("absorbed effects leave the slope within each level") {
  constexpr std::array kRows{0.0, 0.0, 1.0, 0.0, 5.0, 1.0, 6.0, 1.0};
  const Model model = Model(Absorbed{{1}, {2}}) + of_columns(Polynomial(1, false), {0});
  const Fit within = fit(Inputs::row_major(kRows.data(), 4, 2), kYields, model);
  REQUIRE_UNARY(close(within.coef()[0], 3, 1e-15) && within.dof() == 1);
}

}  // namespace
