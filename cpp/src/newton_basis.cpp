#include "newton_basis.hpp"

#include <algorithm>

namespace leastwise::detail {

NewtonBasis::NewtonBasis(std::size_t degree, bool intercept, int x_exponent, Range x_range)
    : degree_(degree),
      first_power_(intercept ? 0 : 1),
      x_exponent_(x_exponent),
      x_range_(x_range),
      steps_(2 * degree) {}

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

void NewtonBasis::fill(const Block& block, Columns scratch, std::span<Term> out) const {
  kernel().newton_columns(form(), block.x[0].values, block.rows, scratch);
  for (std::size_t j = 0; j < out.size(); ++j) {
    const std::size_t at = (j + first_power_) * scratch.stride;
    out[j] = {scratch.hi + at, scratch.lo == nullptr ? nullptr : scratch.lo + at, 1};
  }
}

void NewtonBasis::evaluate(std::span<const Pair> coef, double y_scale, const double* x,
                           std::size_t size, double* out) const {
  std::vector<Pair> with_constant;
  if (first_power_ > 0) {
    with_constant.resize(degree_ + 1);
    std::ranges::copy(coef, with_constant.begin() + 1);
    coef = with_constant;
  }
  kernel().newton_evaluate(form(), coef.data(), y_scale, x, size, out);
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

void NewtonBasis::describe(std::span<UserTerm> out) const {
  const double scale = power_of_two(-x_exponent_);
  const double nearest = std::max({x_range_.min, -x_range_.max, 0.0}) * scale;
  const double farthest = std::max(-x_range_.min, x_range_.max) * scale;
  UserTerm term{.exponent = 0, .least = 1, .greatest = 1};
  for (std::size_t power = 0; power <= degree_; ++power) {
    if (power >= first_power_) out[power - first_power_] = term;
    term = {term.exponent - x_exponent_, term.least * nearest, term.greatest * farthest};
  }
}

}  // namespace leastwise::detail
