#include "data/units.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cmath>
#include <iomanip>
#include <string_view>
#include <utility>

#include "arith/scaling.hpp"
#include "leastwise/errors.hpp"
#include "support/format.hpp"

namespace leastwise::detail {

const char* name_of(Quantity quantity) {
  if (quantity == Quantity::kNumber) return "numbers";
  return quantity == Quantity::kTime ? "times" : "durations";
}

double year_of_calendar(const Options& options) {
  constexpr std::pair<std::string_view, double> kDays[] = {
      {"noleap", 365}, {"all_leap", 366}, {"360_day", 360}, {"julian", 365.25}};
  std::vector<std::string> names = options.input_units;
  names.push_back(options.response_unit);
  for (const std::string& name : names) {
    for (const auto& [calendar, days] : kDays) {
      if (name == calendar) return days * 86400 * 1e9;
    }
  }
  return kYear;
}

std::string Axis::describe(double value) const {
  const double seconds = (value + origin) / 1e9;
  if (quantity != Quantity::kTime || !(std::abs(seconds) < 2e11)) return text(to_user(value));
  constexpr double kDay = 86400;
  const double days = std::floor(seconds / kDay);
  const std::chrono::year_month_day date{
      std::chrono::sys_days{std::chrono::days{static_cast<int>(days)}}};
  const double time = std::round((seconds - days * kDay) * 1e6) / 1e6;
  const auto two_digits = [](auto number) { return text(number < 10 ? "0" : "", number); };
  const int minutes = static_cast<int>(time / 60);
  return text(static_cast<int>(date.year()), '-', two_digits(static_cast<unsigned>(date.month())),
              '-', two_digits(static_cast<unsigned>(date.day())), 'T', two_digits(minutes / 60),
              ':', two_digits(minutes % 60), ':', time - 60 * minutes < 10 ? "0" : "",
              std::setprecision(8), time - 60 * minutes);
}

View Axis::adapt(const View& column, double divisor) const {
  const bool is_bare = column.quantity() == Quantity::kNumber && quantity != Quantity::kNumber;
  if (!is_bare && column.quantity() != quantity) {
    throw InputError(text("the model was fitted to ", name_of(quantity), ", but was given ",
                          name_of(column.quantity())));
  }
  return (is_bare ? column.as(quantity, unit) : column).shifted(origin, divisor);
}

void Axis::check_parameter(const char* name, Quantity given, Quantity wanted,
                           bool unit_given) const {
  if (quantity == Quantity::kNumber ? given == quantity : given == wanted) return;
  if (given != Quantity::kNumber) {
    throw InputError(
        text("x holds ", name_of(quantity), ", so ", name, " cannot be given as ", name_of(given)));
  }
  if (unit_given) return;
  throw InputError(text("x holds ", name_of(quantity), ", so give ", name, " as ", name_of(wanted),
                        ", or say with time_unit what the bare numbers count"));
}

void Axis::serialize(Archive& archive) {
  archive.choice(quantity, Quantity::kDuration);
  archive(origin, unit);
  archive.require(std::isfinite(origin) && std::isnormal(unit) && unit > 0, "a unit");
}

bool may_need_origin(const View& column) {
  const Encoding encoding = column.encoding();
  return column.quantity() != Quantity::kNumber ||
         encoding.bytes >= (encoding.kind == Encoding::Kind::kFloat ? 9 : 8);
}

double origin_for(const View& column) {
  if (!may_need_origin(column)) return 0;
  // A median, so that one stray value does not cost the others their last bits.
  std::array<double, 7> sample{};
  std::size_t found = 0;
  const std::size_t spacing = column.size() / sample.size() + 1;
  for (std::size_t row = 0; row < column.size() && found < sample.size(); ++row) {
    column.read(row, 1, &sample[found]);
    if (!std::isfinite(sample[found])) continue;
    ++found;
    row += spacing - 1;
  }
  if (found == 0) return kNan;
  const std::span values = std::span(sample).first(found);
  std::ranges::nth_element(values, values.begin() + static_cast<std::ptrdiff_t>(found / 2));
  const double middle = values[found / 2];
  if (std::abs(middle) < 0x1p52) return 0;
  // A whole number of ticks, with few enough bits that its product with the tick is exact.
  const double ticks = std::round(middle / column.tick());
  const int kept_bits =
      std::countr_zero(std::bit_cast<std::uint64_t>(column.tick()) | std::uint64_t{1} << 52U);
  const double grid = std::max(1.0, power_of_two(exponent_above(ticks) - std::max(kept_bits, 16)));
  return std::trunc(ticks / grid) * grid * column.tick();
}

}  // namespace leastwise::detail
