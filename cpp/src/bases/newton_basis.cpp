#include "bases/newton_basis.hpp"

#include <algorithm>
#include <utility>

namespace leastwise::detail {

NewtonBasis::NewtonBasis(std::size_t degree, bool intercept, int x_exponent, Range x_range,
                         const Axis& axis)
    : degree_(degree),
      first_power_(intercept ? 0 : 1),
      x_exponent_(x_exponent),
      x_range_(x_range),
      axis_(axis),
      unit_exponent_(exponent_above(axis.unit * 0.7)),
      steps_(2 * degree) {
  for (std::size_t step = 0; step < degree; ++step)
    set_step(step, -axis.origin * power_of_two(-x_exponent), 1);
}

void NewtonBasis::set_step(std::size_t step, double node, double scale) {
  steps_[step] = node;
  steps_[degree_ + step] = scale;
}

NewtonForm NewtonBasis::form() const {
  return {.degree = degree_,
          .x_scale = power_of_two(-x_exponent_),
          .nodes = steps_.data(),
          .scales = steps_.data() + degree_};
}

UserTerm NewtonBasis::user_x() const {
  const int exponent = unit_exponent_ - x_exponent_;
  const Range range =
      axis_ == Axis{} ? x_range_ : Range{axis_.to_user(x_range_.min), axis_.to_user(x_range_.max)};
  return {exponent, times_power_of_two(range.least_magnitude(), exponent),
          times_power_of_two(range.magnitude(), exponent)};
}

UserTerm NewtonBasis::user_term(std::size_t power) const {
  UserTerm term{.exponent = 0, .least = 1, .greatest = 1};
  for (const UserTerm x = user_x(); power > 0; --power) term = term * x;
  return term;
}

std::vector<DoubleDouble> NewtonBasis::with_constant(std::span<const DoubleDouble> coef) const {
  std::vector<DoubleDouble> all(degree_ + 1);
  std::ranges::copy(coef, &all[first_power_]);
  return all;
}

std::optional<Constant> NewtonBasis::constant() const {
  if (first_power_ > 0) return std::nullopt;
  return Constant{0, 1, to_dd(1)};
}

void NewtonBasis::fill(const Points& points, DdMatrixView scratch,
                       std::span<DesignColumn> out) const {
  kernel().newton_columns(form(), points.columns[0], points.rows, scratch);
  point_at(scratch, first_power_, out);
}

void NewtonBasis::expand(std::size_t first, std::span<DoubleDouble> coef, std::span<double> bounds,
                         double centre) const {
  const NewtonForm whole = form();
  DoubleDouble origin = to_dd(axis_.origin);
  if (centre != 0 && first_power_ == 0) origin = origin - two_prod(centre, axis_.unit);
  kernel().newton_expand(
      {coef.size() - 1, whole.x_scale, whole.nodes + first, whole.scales + first},
      scaled(origin, whole.x_scale), coef.data(), bounds.data());
  if (first == 0 && axis_.unit == 1) return;
  // Without an intercept the first factor is a multiple of x, which only renumbers the powers.
  const double unit = axis_.unit * power_of_two(-unit_exponent_);
  DoubleDouble factor = to_dd(first == 0 ? 1 : whole.scales[0] * unit);
  for (std::size_t j = 0; j < coef.size(); ++j, factor = normalized(factor * unit)) {
    coef[j] = coef[j] * factor;
    bounds[j] *= factor.hi;
  }
}

void NewtonBasis::to_user(std::span<DoubleDouble> coef, std::span<double> bounds,
                          Centres centres) const {
  expand(first_power_, coef, bounds, centres.empty() ? 0 : centres[0]);
}

void NewtonBasis::describe(std::span<const double> /*rms*/, std::span<UserTerm> out) const {
  const UserTerm x = user_x();
  UserTerm term = first_power_ == 0 ? UserTerm{0, 1, 1} : x;
  for (UserTerm& each : out) each = std::exchange(term, term * x);
}

}  // namespace leastwise::detail
