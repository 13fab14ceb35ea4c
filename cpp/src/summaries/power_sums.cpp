#include "summaries/power_sums.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "leastwise/errors.hpp"
#include "support/format.hpp"

namespace leastwise::detail {
namespace {

// Small enough to stay in the first-level cache, and for the lanes' rests to lose only 2^-90.
constexpr std::size_t kChunkRows = 2048;

Scaling scaling_about(Range range, int exponent, double centre) {
  const double scale = power_of_two(-exponent);
  const double max_abs = std::max(range.max * scale - centre, centre - range.min * scale);
  return {{.scale = scale, .centre = centre, .max_abs = max_abs}, exponent};
}

// Rounded outwards.
Range translated(Range range, DoubleDouble step) {
  const DoubleDouble min = normalized(sloppy_add(to_dd(range.min), step));
  const DoubleDouble max = normalized(sloppy_add(to_dd(range.max), step));
  return {min.lo < 0 ? std::nextafter(min.hi, -kInfinity) : min.hi,
          max.lo > 0 ? std::nextafter(max.hi, kInfinity) : max.hi};
}

// What turns a value in one scaling, plus `step`, into the value in another.
DoubleDouble shift_between(const Scaling& from, const Scaling& to, double ratio,
                           DoubleDouble step) {
  const DoubleDouble shift = two_sum(from.centre * ratio, -to.centre);
  return step.hi == 0 ? shift : normalized(sloppy_add(shift, scaled(step, to.scale)));
}

// With t' = ratio·t + shift, turns sums of t^j into sums of t'^j. Each sweep trades one more factor
// t for t', since Σ t'^(i+1)·t^j = ratio·Σ t'^i·t^(j+1) + shift·Σ t'^i·t^j.
template <class Number, class Scale>
void shift_moments(std::span<Number> moments, double ratio, Number shift, Scale scale) {
  double power = 1;
  for (Number& moment : moments) {
    moment = scale(moment, power);
    power *= ratio;
  }
  for (std::size_t sweep = 1; sweep < moments.size(); ++sweep) {
    for (std::size_t j = moments.size() - 1; j >= sweep; --j) {
      moments[j] = moments[j] + moments[j - 1] * shift;
    }
  }
}

}  // namespace

Scaling scaling_for_x(Range range) {
  // The lower limit gives a single point a scale that any later range will dwarf.
  const double radius = std::max(range.max / 2 - range.min / 2, range.magnitude() * 0x1p-60);
  const int exponent = exponent_above(radius);
  const double scale = power_of_two(-exponent);
  const double middle = (range.min * scale + range.max * scale) / 2;
  constexpr double kGrid = 0x1.8p46;  // adding this rounds to a multiple of 2^-6
  const double centre = std::abs(middle) < 0x1p44 ? (middle + kGrid) - kGrid : middle;
  return scaling_about(range, exponent, centre);
}

Scaling scaling_for_y(Range range) {
  const int exponent = exponent_above(range.magnitude());
  const double low = range.min * power_of_two(-exponent);
  const double high = range.max * power_of_two(-exponent);
  return scaling_about(range, exponent, range.subtracts_exactly() ? (low + high) / 2 : 0);
}

PowerSums::PowerSums(std::size_t rows, Range x, Range y, int w_exponent,
                     std::span<const DoubleDouble> sums, double error)
    : PowerSums(sums.size() / 3 - 1) {
  cover(x, y, w_exponent);
  rows_ = rows;
  std::ranges::copy(sums, sums_.begin());
  add_error(error);
}

PowerSums::PowerSums(std::size_t degree) : degree_(degree) { clear(); }

void PowerSums::clear() {
  rows_ = 0;
  omitted_ = {};
  rounded_ = {};
  for (std::size_t i = 0; i < box_.size(); ++i) box_[i] = {};
  y_range_ = {};
  std::fill_n(sums_.begin(), count(), DoubleDouble{});
  std::fill_n(power_errors_.begin(), 2 * degree_ + 1, 0.0);
}

BlockingPlan PowerSums::blocking(std::size_t inputs, std::size_t degree) {
  return {block_rows_for(inputs, kChunkRows),
          0.3 * static_cast<double>(inputs) + 0.2 * static_cast<double>(degree)};
}

PowerSums PowerSums::of(const Rows& rows, std::size_t degree, ParallelFor& runner) {
  PowerSums sums =
      reduce(rows, runner, blocking(rows.x.size(), degree), [&] { return PowerSums(degree); });
  if (sums.rows() == 0) {
    if (rows.size() == 0) throw NoRows("x and y are empty: there are 0 rows to fit");
    throw NoRows(text("there are 0 rows to fit: all ", rows.size(),
                      " have a missing value or a zero weight"));
  }
  return sums;
}

void PowerSums::inspect(const Block& block, std::size_t rows_read) {
  omitted_ += block.omitted;
  if (block.rows == 0) return;
  const Rows& source = *block.source;
  const auto is_rounded = [&](const View& view, const Column& column) {
    return view.is_rounded(block.first_row - source.first_row, rows_read,
                           Range::of(column.extent).magnitude());
  };
  for (std::size_t i = 0; i < block.x.size(); ++i)
    rounded_.x = rounded_.x || is_rounded(source.x[i], block.x[i]);
  rounded_.y = rounded_.y || is_rounded(source.y, block.y);
}

namespace {

// Σ log₂ w, from products of as many weights as cannot leave the range of float64.
double sum_of_logs(const Block& block) {
  if (block.w.values == nullptr) return 0;
  constexpr std::size_t kProducts = 8;
  const int unit = exponent_above(block.w.extent.max);
  const double scale = power_of_two(-unit);
  const int bits = std::clamp(unit + 1 - exponent_above(block.w.extent.min), 1, 1000);
  const std::size_t step = kProducts * static_cast<std::size_t>(1000 / bits);
  const std::size_t whole = bits < 1000 ? block.rows / kProducts * kProducts : 0;
  double sum =
      static_cast<double>(block.rows) * block.w_exponent + static_cast<double>(whole) * unit;
  for (std::size_t first = 0; first < whole; first += step) {
    std::array<double, kProducts> products{1, 1, 1, 1, 1, 1, 1, 1};
    for (std::size_t i = first; i < std::min(first + step, whole); i += kProducts) {
      for (std::size_t k = 0; k < kProducts; ++k) products[k] *= block.w.values[i + k] * scale;
    }
    for (const double product : products) sum += std::log2(product);
  }
  for (std::size_t i = whole; i < block.rows; ++i) sum += std::log2(block.w.values[i]);
  return sum;
}

}  // namespace

void PowerSums::add(const Block& block) {
  const Extent& w = block.w.extent;
  // Unit weights stay unscaled, which the kernel counts on.
  const int w_exponent =
      block.w.values == nullptr ? 0 : block.w_exponent + exponent_above(w.max) / 2 * 2;
  cover(Range::of(block.x[0].extent), Range::of(block.y.extent), w_exponent);

  box_.resize(block.x.size());
  for (std::size_t i = 1; i < box_.size(); ++i) {
    box_[i] = box_[i].joined(Range::of(block.x[i].extent));
  }

  const Weights weights = block.weights_in(w_exponent_);
  const double max_weight = w.max * weights.scale;
  least_weight_ = std::min(rows_ > 0 ? least_weight_ : kInfinity, w.min * weights.scale);
  log_weights_ = (rows_ > 0 ? log_weights_ : 0) + sum_of_logs(block);
  const SumsChunk chunk{
      .rows = block.rows,
      .x = block.x[0].values,
      .y = block.y.values,
      .weights = weights,
      .x_map = x_scaling_,
      .y_map = y_scaling_,
      .total_weight = std::min(w.sum * weights.scale, static_cast<double>(block.rows) * max_weight),
      .max_weight = max_weight};
  add_error(kernel().add_power_sums(chunk, degree_, sums_.data()));
  rows_ += block.rows;
}

void PowerSums::merge(const PowerSums& other) {
  omitted_ += other.omitted_;
  if (other.rows_ == 0) return;
  rounded_ = {rounded_.x || other.rounded_.x, rounded_.y || other.rounded_.y};
  cover(other.box_[0], other.y_range_, other.w_exponent_);
  box_.resize(other.box_.size());
  for (std::size_t i = 1; i < box_.size(); ++i) box_[i] = box_[i].joined(other.box_[i]);
  PowerSums moved(degree_);  // a whole copy would allocate for several inputs
  moved.copy_sums(other);
  moved.cover(box_[0], y_range_, w_exponent_);
  for (std::size_t j = 0; j < count(); ++j) sums_[j] = sums_[j] + moved.sums_[j];
  for (std::size_t j = 0; j <= 2 * degree_; ++j) power_errors_[j] += moved.power_errors_[j];
  add_error(0);
  least_weight_ = std::min(rows_ > 0 ? least_weight_ : kInfinity, moved.least_weight_);
  log_weights_ = (rows_ > 0 ? log_weights_ : 0) + other.log_weights_;
  rows_ += other.rows_;
}

// Of a degree at least as high, and only the first input.
void PowerSums::copy_sums(const PowerSums& other) {
  rows_ = other.rows_;
  omitted_ = other.omitted_;
  rounded_ = other.rounded_;
  box_[0] = other.box_[0];
  y_range_ = other.y_range_;
  x_scaling_ = other.x_scaling_;
  y_scaling_ = other.y_scaling_;
  w_exponent_ = other.w_exponent_;
  least_weight_ = other.least_weight_;
  log_weights_ = other.log_weights_;
  const std::size_t powers = 2 * degree_ + 1;
  std::copy_n(other.powers(), powers, sums_.data());
  std::copy_n(other.products(), degree_ + 1, &sums_[powers]);
  sums_[count() - 1] = other.squares();
  std::copy_n(other.power_errors_.data(), powers, power_errors_.data());
}

PowerSums PowerSums::truncated(std::size_t degree) const {
  PowerSums lower(degree);
  lower.copy_sums(*this);
  lower.box_ = box_;
  return lower;
}

PowerSums PowerSums::about(double centre) const {
  PowerSums moved = *this;
  const int exponent = exponent_above(std::max(box_[0].max - centre, centre - box_[0].min));
  moved.move_x(scaling_about(box_[0], exponent, centre * power_of_two(-exponent)));
  return moved;
}

void PowerSums::serialize(Archive& archive) {
  archive(rows_, omitted_);
  if (rows_ == 0) return;
  archive(box_, y_range_, w_exponent_, x_scaling_.exponent, x_scaling_.centre, y_scaling_.exponent,
          y_scaling_.centre, std::span(sums_).first(count()),
          std::span(power_errors_).first(2 * degree_ + 1));
  if (archive.version() >= 2) archive(rounded_.x, rounded_.y, least_weight_, log_weights_);
  if (!archive.is_loading()) return;
  for (std::size_t i = 0; i < box_.size(); ++i) archive.require(box_[i] != Range{}, "a range");
  archive.require(y_range_ != Range{} && w_exponent_ % 2 == 0 && sums_[0].hi > 0, "a sum");
  // Another release may have chosen other scalings.
  x_scaling_ = scaling_about(box_[0], x_scaling_.exponent, x_scaling_.centre);
  y_scaling_ = scaling_about(y_range_, y_scaling_.exponent, y_scaling_.centre);
  move_x(scaling_for_x(box_[0]));
  move_y(scaling_for_y(y_range_));
}

void PowerSums::translate(const Units& from, const Units& to) {
  for (std::size_t i = 0; i < box_.size(); ++i) {
    const DoubleDouble step = two_sum(from.axis(i).origin, -to.axis(i).origin);
    box_[i] = translated(box_[i], step);
    if (i == 0) move_x(scaling_for_x(box_[0]), step);
  }
  const DoubleDouble step = from.y_step_to(to);
  y_range_ = translated(y_range_, step);
  move_y(scaling_for_y(y_range_), step);
}

std::vector<double> PowerSums::moments(const Units& units) const {
  PowerSums raw = *this;
  const Axis axis = units.axis(0);
  const auto about_zero = [](Range range) {
    return scaling_about(range, exponent_above(range.magnitude()), 0);
  };
  raw.move_x(about_zero(translated(box_[0], to_dd(axis.origin))), to_dd(axis.origin));
  raw.move_y(about_zero(translated(y_range_, units.y_origin())), units.y_origin());
  const int unit_exponent = exponent_above(axis.unit);
  const double unit = axis.unit * power_of_two(-unit_exponent);
  std::vector<double> all;
  const auto append = [&](std::span<const DoubleDouble> sums, int exponent) {
    DoubleDouble divisor = to_dd(1);
    for (const DoubleDouble sum : sums) {
      all.push_back(times_power_of_two(rounded(sum / divisor), exponent));
      divisor = normalized(divisor * unit);
      exponent += raw.x_scaling_.exponent - unit_exponent;
    }
  };
  append({raw.powers(), 2 * degree_ + 1}, w_exponent_);
  append({raw.products(), degree_ + 1}, w_exponent_ + raw.y_scaling_.exponent);
  return all;
}

double PowerSums::error() const {
  const double growth = x_scaling_.max_abs > 0 ? 1 / x_scaling_.max_abs : 0;
  double error = 0;
  double factor = 1;
  for (std::size_t j = 0; j <= 2 * degree_; ++j, factor *= growth) {
    error = std::max(error, power_errors_[j] * factor);
  }
  return error;
}

// Widens the ranges, and moves the sums to the scalings of the wider ones.
void PowerSums::cover(Range x, Range y, int w_exponent) {
  x = x.joined(box_[0]);
  y = y.joined(y_range_);
  if (x != box_[0]) move_x(scaling_for_x(x));
  if (y != y_range_) move_y(scaling_for_y(y));
  box_[0] = x;
  y_range_ = y;
  if (rows_ == 0) w_exponent_ = w_exponent;
  if (w_exponent <= w_exponent_) return;
  const double ratio = times_power_of_two(1, w_exponent_ - w_exponent);
  for (std::size_t j = 0; j < count(); ++j) sums_[j] = scaled(sums_[j], ratio);
  for (std::size_t j = 0; j <= 2 * degree_; ++j) power_errors_[j] *= ratio;
  least_weight_ *= ratio;
  w_exponent_ = w_exponent;
}

void PowerSums::move_x(const Scaling& to, DoubleDouble step) {
  const Scaling from = std::exchange(x_scaling_, to);
  if (rows_ == 0 || (from.exponent == to.exponent && from.centre == to.centre && step.hi == 0))
    return;
  const double ratio = times_power_of_two(1, from.exponent - to.exponent);
  const DoubleDouble shift = shift_between(from, to, ratio, step);
  const auto scale_dd = [](DoubleDouble value, double factor) { return scaled(value, factor); };
  const std::size_t powers = 2 * degree_ + 1;
  shift_moments(std::span(sums_).first(powers), ratio, shift, scale_dd);
  shift_moments(std::span(sums_).subspan(powers, degree_ + 1), ratio, shift, scale_dd);

  // Each sweep rounds every sum once more.
  const double rounding = 8 * kDdRoundoff * static_cast<double>(powers) * sums_[0].hi;
  double bound = 1;
  for (std::size_t j = 0; j < powers; ++j, bound *= from.max_abs)
    power_errors_[j] += rounding * bound;
  shift_moments(std::span(power_errors_).first(powers), ratio, std::abs(shift.hi),
                std::multiplies<>());
}

// With v' = ratio·v + shift: Σv'·t^j = ratio·Σv·t^j + shift·Σt^j, and Σv'² follows likewise.
void PowerSums::move_y(const Scaling& to, DoubleDouble step) {
  const Scaling from = std::exchange(y_scaling_, to);
  if (rows_ == 0 || (from.exponent == to.exponent && from.centre == to.centre && step.hi == 0))
    return;
  const double ratio = times_power_of_two(1, from.exponent - to.exponent);
  const DoubleDouble shift = shift_between(from, to, ratio, step);
  DoubleDouble* const products = sums_.data() + 2 * degree_ + 1;
  const DoubleDouble old_total = scaled(products[0], ratio);
  for (std::size_t j = 0; j <= degree_; ++j) {
    products[j] = scaled(products[j], ratio) + sums_[j] * shift;
  }
  DoubleDouble& squares = products[degree_ + 1];
  squares = scaled(squares, ratio * ratio) + (old_total + products[0]) * shift;
  add_error(16 * kDdRoundoff * sums_[0].hi);
}

// Also counts one more rounding of the totals.
void PowerSums::add_error(double error) {
  error += 4 * kDdRoundoff * sums_[0].hi;
  for (std::size_t j = 0; j <= 2 * degree_; ++j, error *= x_scaling_.max_abs)
    power_errors_[j] += error;
}

}  // namespace leastwise::detail
