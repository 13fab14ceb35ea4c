#include "solve/from_power_sums.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "bases/newton_basis.hpp"
#include "model/terms.hpp"

namespace leastwise::detail {

ColumnStats stats_of(const PowerSums& sums) {
  const DoubleDouble weight = sums.powers()[0];
  const DoubleDouble total = sums.products()[0];
  const Scaling& y = sums.y_scaling();
  ColumnStats stats;
  stats.rows = sums.rows();
  stats.omitted = sums.omitted();
  stats.box = sums.box();
  // With the scale of zeros, any other y would overflow.
  stats.y_exponent = sums.y_range().magnitude() > 0 ? y.exponent : 0;
  stats.w_exponent = sums.w_exponent();
  stats.total_weight = weight.hi;
  stats.least_weight = sums.least_weight();
  stats.log_weights = sums.log_weights();
  stats.y_squares = sums.squares() + (total + total + weight * y.centre) * y.centre;
  stats.centered_tss = {sums.squares() - total * (total / weight),
                        4 * (sums.error() + 48 * kDdRoundoff * weight.hi) * y.max_abs * y.max_abs};
  stats.y_mean = rounded(total / weight + to_dd(y.centre));
  stats.y_centre = y.centre;
  stats.x_is_rounded = sums.rounded_inputs().x;
  if (sums.rounded_inputs().y) stats.y_error = 2 * kRoundoff * std::sqrt(stats.y_squares.hi);
  return stats;
}

// The terms are m·t^j, where m is one, or a multiple of x if there is no intercept. Their Gram
// matrix is a Hankel matrix of the sums of m²·t^j.
GramSystem as_gram(const PowerSums& sums, const Polynomial& model, const Axis& axis) {
  const std::size_t terms = terms_of(model);
  const Scaling& x = sums.x_scaling();
  auto basis = std::make_shared<NewtonBasis>(model.degree(), model.intercept(), x.exponent,
                                             sums.x_range(), axis);
  for (std::size_t step = 0; step < model.degree(); ++step) basis->set_step(step, x.centre, 1);
  std::vector<DoubleDouble> powers(sums.powers(), sums.powers() + 2 * model.degree() + 1);
  std::vector<DoubleDouble> products(sums.products(), sums.products() + model.degree() + 1);
  const double weight = powers[0].hi;
  double y_offset = sums.y_scaling().centre;
  Gram gram(terms + 1);
  gram.error = sums.error() / weight;
  gram.at(terms, terms) = sums.squares();
  gram.norms[0] = std::sqrt(weight);
  gram.norms[terms] = sums.y_scaling().max_abs * std::sqrt(weight);
  if (!model.intercept()) {
    // No constant can take up y's offset, so it goes back into the sums.
    for (std::size_t j = 0; j < products.size(); ++j)
      products[j] = products[j] + powers[j] * y_offset;
    gram.at(terms, terms) = sums.squares() + (sums.products()[0] + products[0]) * y_offset;
    gram.norms[terms] += std::abs(std::exchange(y_offset, 0)) * std::sqrt(weight);
    // m = (t + centre)·factor
    const DoubleDouble centre = two_sum(x.centre, axis.origin * x.scale);
    const double factor = power_of_two(-exponent_above(std::abs(centre.hi) + x.max_abs));
    for (std::vector<DoubleDouble>* const moments : {&products, &powers, &powers}) {
      for (std::size_t j = 0; j + 1 < moments->size(); ++j)
        (*moments)[j] = scaled((*moments)[j + 1] + (*moments)[j] * centre, factor);
    }
    gram.norms[0] *= (std::abs(centre.hi) + x.max_abs) * factor;
    basis->set_step(0, -axis.origin * x.scale, factor);
  }
  for (std::size_t j = 0; j < terms; ++j) {
    for (std::size_t i = 0; i <= j; ++i) gram.at(i, j) = powers[i + j];
    gram.at(j, terms) = products[j];
    if (j > 0) gram.norms[j] = gram.norms[j - 1] * x.max_abs;
  }
  Solution solution(stats_of(sums), std::move(basis));
  solution.y_offset = y_offset;
  std::vector<Gram> cells;
  cells.push_back(std::move(gram));
  return {std::move(solution), std::move(cells)};
}

}  // namespace leastwise::detail
