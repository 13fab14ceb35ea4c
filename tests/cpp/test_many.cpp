#include <cmath>
#include <leastwise/leastwise.hpp>
#include <vector>

#include "check.hpp"

namespace {

using namespace leastwise;

// 37 series of 301 rows, one after another, with a few gaps.
constexpr std::size_t kCount = 37;
constexpr std::size_t kRows = 301;
const Options kOmit{.nan_policy = NanPolicy::kOmit, .execution = {.threads = 3}};

struct Data {
  Data() {
    for (std::size_t i = 0; i < kCount * kRows; ++i) {
      x.push_back(1e9 + static_cast<double>(i));
      y.push_back(i % 1009 == 0 ? NAN : std::sin(static_cast<double>(i * i)));
      groups.push_back(i / kRows);
    }
  }

  void check_entry(const Fits& fits, std::size_t index, std::size_t first, std::size_t rows,
                   const Model& model) const {
    const Fit alone = fit(View(&x[first], rows), View(&y[first], rows), model, kOmit);
    REQUIRE_UNARY(fits.status()[index] == Status::kOk &&
                  std::cmp_equal(fits.n()[index], alone.n()));
    for (std::size_t j = 0; j < fits.terms(); ++j) {
      REQUIRE(check::close(fits.coef()[index * fits.terms() + j], alone.coef()[j], 1e-13));
      REQUIRE(check::close(fits.standard_errors()[index * fits.terms() + j],
                           alone.standard_errors()[j], 1e-13));
    }
  }

  std::vector<double> x;
  std::vector<double> y;
  std::vector<std::size_t> groups;
};

TEST_CASE("many fits equal separate ones") {
  const Data data;
  const auto by_series = [](const std::vector<double>& values) {
    return View(values.data(), kRows).repeated(kRows * sizeof(double));
  };
  for (const Model& model :
       {Model(Polynomial(1)), Model(Polynomial(3)), Polynomial(1) + Fourier(7.3)}) {
    const Fits series = fit_many(by_series(data.x), by_series(data.y), kCount, model, kOmit);
    const Fits shared =
        fit_many(View(data.x.data(), kRows), by_series(data.y), kCount, model, kOmit);
    const Fits groups = fit_groups(data.x, data.y, data.groups, kCount, model, kOmit);
    for (std::size_t i = 0; i < kCount; ++i) {
      data.check_entry(series, i, i * kRows, kRows, model);
      data.check_entry(groups, i, i * kRows, kRows, model);
      REQUIRE(check::close(shared.at(i).rss(), series.rss()[i], 1e-13));
    }
    for (const std::size_t window : {9U, 100U, 700U}) {
      const Fits windows =
          fit_rolling(View(data.x.data(), 3000), View(data.y.data(), 3000), window, model, kOmit);
      REQUIRE(windows.status()[window - 2] == Status::kIncompleteWindow);
      for (std::size_t end = 3000; end >= window + 37; end -= 37)
        data.check_entry(windows, end - 1, end - window, window, model);
    }
  }
}

TEST_CASE("windows stay within groups, by count or by time") {
  const Data data;
  const std::vector<std::int64_t> times(data.x.begin(), data.x.end());
  const Model line = Polynomial(1);
  const Fits centred = fit_rolling(
      data.x, data.y,
      {.rows = 21, .is_centred = true, .min_rows = 5, .groups = data.groups, .group_count = kCount},
      line, kOmit);
  data.check_entry(centred, kRows + 50, kRows + 40, 21, line);
  data.check_entry(centred, kRows + 2, kRows, 13, line);
  const Fits timed = fit_rolling(data.x, data.y, {.times = times, .duration = 30}, line, kOmit);
  data.check_entry(timed, 500, 471, 30, line);
  data.check_entry(fit_rolling(data.x, data.y, Window{}, line, kOmit), 5000, 0, 5001, line);
}

TEST_CASE("many fits are saved whole, and damage is noticed") {
  const Data data;
  for (const Model& model : {Model(Polynomial(1)), Polynomial(1) + Fourier(7.3)}) {
    const std::string saved = fit_groups(data.x, data.y, data.groups, kCount, model).to_bytes();
    const Fits opened = Fits::from_bytes(saved);
    data.check_entry(opened, 3, 3 * kRows, kRows, model);
    CHECK(opened.to_bytes() == saved);
    CHECK_THROWS_AS(static_cast<void>(Fits::from_bytes(saved.substr(0, 200))), FormatError);
    CHECK_THROWS_AS(static_cast<void>(Fit::from_bytes(saved)), FormatError);
  }
}

}  // namespace
