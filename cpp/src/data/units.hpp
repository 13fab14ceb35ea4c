// How the numbers that the core works on relate to the user's. Times and large integers have more
// bits than a double, so they are read as distances from an origin near the data.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "arith/double_double.hpp"
#include "leastwise/options.hpp"
#include "leastwise/view.hpp"
#include "support/archive.hpp"

namespace leastwise::detail {

// The user's value is (read value + origin) / unit. Times are read in nanoseconds.
struct Axis {
  [[nodiscard]] double to_user(double value) const { return (value + origin) / unit; }

  // For messages.
  [[nodiscard]] std::string describe(double value) const;

  // The column as the core reads it. Bare numbers given for times count in the unit.
  [[nodiscard]] View adapt(const View& column, double divisor = 1) const;

  // Throws unless a part of a model, given as `given`, makes sense on this axis.
  void check_parameter(const char* name, Quantity given, Quantity wanted, bool unit_given) const;

  void serialize(Archive& archive);

  bool operator==(const Axis&) const = default;

  Quantity quantity = Quantity::kNumber;
  double origin = 0;
  double unit = 1;
};

struct Units {
  [[nodiscard]] Axis axis(std::size_t input) const { return x.empty() ? Axis{} : x[input]; }
  [[nodiscard]] bool are_plain() const { return x.empty() && y == Axis{}; }

  // y is read in the user's unit, and a model's constant takes this up.
  [[nodiscard]] DoubleDouble y_origin() const { return to_dd(y.origin) / to_dd(y.unit); }

  // What to add to a y that was read in these units, for it to read as in the others.
  [[nodiscard]] DoubleDouble y_step_to(const Units& other) const {
    return two_sum(y.origin, -other.y.origin) / to_dd(y.unit);
  }

  void serialize(Archive& archive) { archive(x, y, unit_given); }

  bool operator==(const Units&) const = default;

  std::vector<Axis> x;  // empty where all are plain numbers
  Axis y;
  bool unit_given = false;
};

// Whether a column's values can have more bits than a double.
bool may_need_origin(const View& column);

// A typical value of the column if that is large, else zero. NaN if every value is missing.
double origin_for(const View& column);

// The nanoseconds in a year of the first calendar that the options name, else kYear.
double year_of_calendar(const Options& options);

const char* name_of(Quantity quantity);

}  // namespace leastwise::detail
