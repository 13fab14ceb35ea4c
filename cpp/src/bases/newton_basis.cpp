#include "bases/newton_basis.hpp"

#include <algorithm>

namespace leastwise::detail {

NewtonBasis::NewtonBasis(std::size_t degree, bool intercept, int x_exponent, Range x_range)
    : degree_(degree),
      first_power_(intercept ? 0 : 1),
      x_exponent_(x_exponent),
      x_range_(x_range),
      steps_(2 * degree) {
  std::ranges::fill(std::span(steps_).subspan(degree), 1.0);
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

UserTerm NewtonBasis::next_power(UserTerm term) const {
  const double scale = power_of_two(-x_exponent_);
  return {term.exponent - x_exponent_, term.least * (x_range_.least_magnitude() * scale),
          term.greatest * (x_range_.magnitude() * scale)};
}

UserTerm NewtonBasis::user_term(std::size_t power) const {
  UserTerm term{.exponent = 0, .least = 1, .greatest = 1};
  for (; power > 0; --power) term = next_power(term);
  return term;
}

std::vector<Pair> NewtonBasis::with_constant(std::span<const Pair> coef) const {
  std::vector<Pair> all(degree_ + 1);
  std::ranges::copy(coef, &all[first_power_]);
  return all;
}

std::optional<Constant> NewtonBasis::constant() const {
  if (first_power_ > 0) return std::nullopt;
  return Constant{0, 1, pair(1)};
}

void NewtonBasis::fill(const Points& points, Columns scratch, std::span<Term> out) const {
  kernel().newton_columns(form(), points.columns[0], points.rows, scratch);
  point_at(scratch, first_power_, out);
}

void NewtonBasis::to_user(std::span<Pair> coef, std::span<double> bounds) const {
  NewtonForm rest = form();
  if (first_power_ > 0) {
    // The first factor is a multiple of x, which only renumbers the powers.
    for (Pair& value : coef) value = scaled(value, rest.scales[0]);
    for (double& bound : bounds) bound *= rest.scales[0];
    rest = {rest.degree - 1, rest.x_scale, rest.nodes + 1, rest.scales + 1};
  }
  kernel().newton_expand(rest, coef.data(), bounds.data());
}

void NewtonBasis::describe(std::span<const double> /*rms*/, std::span<UserTerm> out) const {
  out[0] = user_term(first_power_);
  for (std::size_t j = 1; j < out.size(); ++j) out[j] = next_power(out[j - 1]);
}

}  // namespace leastwise::detail
