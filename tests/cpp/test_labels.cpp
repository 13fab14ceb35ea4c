#include <cmath>
#include <leastwise/leastwise.hpp>
#include <vector>

#include "check.hpp"

namespace {

using namespace leastwise;
using check::throws;

TEST_CASE("a function gets the inputs that it names") {
  const std::vector<std::vector<double>> x{{30, 52, 41}, {12, 9, 16}};
  const std::vector<double> y{60, 45, 80};
  const auto itself = [](double value) { return value; };
  const Model model = Function("f", itself).with_parameters({"educ"}, 1);
  Options options;
  options.input_names = {"age", "educ"};
  const Fit named = fit(x, y, model, options);
  std::vector<double> values(3);
  Fit::from_bytes(named.to_bytes(), model).evaluate(x, values);
  REQUIRE_UNARY(named.coef()[0] == 5 && values == y);
  REQUIRE_UNARY(throws<InputError>("takes input 2, but x has 2 columns", [&] {
    return fit(x, y, Function("f", itself).of_columns({2}));
  }));
}

TEST_CASE("a stream refuses rows with other labels") {
  const std::vector<std::vector<double>> x{{30, 52, 41, 7}, {12, 9, 16, 3}};
  const std::vector<double> y{60, NAN, 80, 15};
  Options options;
  options.nan_policy = NanPolicy::kOmit;
  options.input_names = {"a", "b"};
  options.input_units = {"nm", ""};
  Accumulator stream(Polynomial(1));
  stream.update(x, y, options);
  Options swapped = options;
  swapped.input_names = {"b", "a"};
  REQUIRE_UNARY(throws<InputError>("input 0 is a", [&] { stream.update(x, y, swapped); }));
  REQUIRE_UNARY(throws<InputError>("a holds numbers in nm", [&] { stream.update(x, y); }));
  const Fit again = Accumulator::from_bytes(stream.to_bytes()).fit();
  REQUIRE_UNARY(again.n() == 3 && again.omitted().missing == 1 &&
                again.variables()[0].unit_name == "nm");
}

TEST_CASE("a year is that of the calendar") {
  const std::vector<double> days{0, 100, 200};
  const View times = View(days).as(Quantity::kTime, 86400e9);
  Options options;
  options.time_unit = kYear;
  options.input_units = {"360_day"};
  REQUIRE(fit(times, days, Polynomial(1), options).coef()[1] == 360);
}

}  // namespace
