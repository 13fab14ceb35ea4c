// The reducer for polynomials in one variable: Σw·t^j (j <= 2k), Σw·t^j·v (j <= k) and Σw·v² in
// double-double, where t and v are x and y centred and scaled to about ±1.
//
// The centres and scales follow from the range seen so far, so no range is declared and memory is
// read once. They are rounded coarsely and so change seldom; when they do, the sums move with them.
#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "data/reduce.hpp"
#include "kernels/kernel_table.hpp"
#include "support/interval.hpp"

namespace leastwise::detail {

// A AffineMap, with its scale also as an exponent: scale = 2^-exponent.
struct Scaling : AffineMap {
  int exponent;
};

Scaling scaling_for_x(Range range);
Scaling scaling_for_y(Range range);

// Whether values lost bits as they were read into float64.
struct Rounded {
  bool x = false;
  bool y = false;
};

class NoRows : public InputError {
 public:
  using InputError::InputError;
};

class PowerSums {
 public:
  explicit PowerSums(std::size_t degree);

  // Sums that were made elsewhere, in the scalings of these ranges.
  PowerSums(std::size_t rows, Range x, Range y, int w_exponent, std::span<const DoubleDouble> sums,
            double error);

  // One pass over the rows. Throws NoRows if none of them is usable.
  static PowerSums of(const Rows& rows, std::size_t degree, ParallelFor& runner);

  void inspect(const Block& block, std::size_t rows_read);
  void add(const Block& block);
  void merge(const PowerSums& other);
  void clear();
  void serialize(Archive& archive);

  // How fast rows are summed.
  static BlockingPlan blocking(std::size_t inputs, std::size_t degree);

  // Makes them the sums of the same rows as read in other units, which differ only in origin.
  void translate(const Units& from, const Units& to);

  [[nodiscard]] PowerSums truncated(std::size_t degree) const;

  // The same sums about another centre of x.
  [[nodiscard]] PowerSums about(double centre) const;

  // Σw·x^j and then Σw·x^j·y, in the user's units.
  [[nodiscard]] std::vector<double> moments(const Units& units) const;

  [[nodiscard]] std::size_t degree() const { return degree_; }
  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] Omitted omitted() const { return omitted_; }
  [[nodiscard]] Rounded rounded_inputs() const { return rounded_; }
  [[nodiscard]] const Range& x_range() const { return box_[0]; }
  [[nodiscard]] const Box& box() const { return box_; }
  [[nodiscard]] const Range& y_range() const { return y_range_; }
  [[nodiscard]] const Scaling& x_scaling() const { return x_scaling_; }
  [[nodiscard]] const Scaling& y_scaling() const { return y_scaling_; }
  // Weights count in units of 2^w_exponent, which is even.
  [[nodiscard]] int w_exponent() const { return w_exponent_; }

  // Zero if it is not known.
  [[nodiscard]] double log_weights() const { return log_weights_; }
  [[nodiscard]] double least_weight() const { return least_weight_; }

  [[nodiscard]] const DoubleDouble* powers() const { return sums_.data(); }
  [[nodiscard]] const DoubleDouble* products() const { return powers() + 2 * degree_ + 1; }
  [[nodiscard]] DoubleDouble squares() const { return products()[degree_ + 1]; }

  // Σw·t^j·v^m is within error()·max|t|^j·max|v|^m of the truth.
  [[nodiscard]] double error() const;

 private:
  [[nodiscard]] std::size_t count() const { return 3 * degree_ + 3; }
  void copy_sums(const PowerSums& other);
  void cover(Range x, Range y, int w_exponent);
  // These also add `step` to every value.
  void move_x(const Scaling& to, DoubleDouble step = {});
  void move_y(const Scaling& to, DoubleDouble step = {});
  void add_error(double error);

  std::size_t degree_;
  std::size_t rows_ = 0;
  Omitted omitted_;
  Rounded rounded_;
  Box box_;  // the sums are of the first input
  Range y_range_;
  Scaling x_scaling_{};
  Scaling y_scaling_{};
  int w_exponent_ = 0;
  double least_weight_ = 0;
  double log_weights_ = kNan;
  // Fixed in size, so that adding rows allocates nothing. Only the leading entries are set.
  std::array<DoubleDouble, 3 * kMaxSumsDegree + 3> sums_;
  std::array<double, 2 * kMaxSumsDegree + 1> power_errors_;
};

}  // namespace leastwise::detail
