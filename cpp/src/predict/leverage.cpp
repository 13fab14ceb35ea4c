#include "predict/leverage.hpp"
#include "summaries/spline_posterior.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace leastwise::detail {
namespace {

// R⁻¹ from QR has already lost as much as float64 would. Constraints make terms cancel to zero.
bool float64_suffices(const Solution& solution, double max_loss) {
  return (solution.spared_dof == 0 || solution.smoothing) &&
         (!solution.inverse_r.has_low_parts() ||
          solution.estimated_condition() <= max_loss * std::sqrt(solution.terms()));
}

}  // namespace

OrthonormalValues::OrthonormalValues(const Solution& solution, std::size_t capacity,
                                     double max_loss)
    : solution_(solution),
      layout_(solution.basis->layout()),
      float64_suffices_(float64_suffices(solution, max_loss)),
      terms_(layout_.local_terms),
      values_(capacity, layout_.local_terms + 1) {}

void OrthonormalValues::move_to(std::size_t cell) {
  if (std::exchange(cell_, cell) == cell) return;
  square_ = solution_.inverse_r.of_cell(layout_, cell, space_);
  factor_.clear();
}

void OrthonormalValues::pack() {
  for (std::size_t j = 0; j < terms_.size(); ++j) {
    for (std::size_t i = 0; i <= j; ++i) {
      factor_.push_back(layout_.cells == 1 ? solution_.inverse_r.at(j, i)
                                           : to_dd(square_[j * terms_.size() + i]));
    }
  }
}

// In double-double, since the sums' own terms are powers, which cancel.
void OrthonormalValues::compute(const Tile& tile) {
  move_to(tile.cell);
  if (factor_.empty()) pack();
  for (std::size_t j = 0; j < terms_.size(); ++j) {
    terms_[j] = tile.design.columns[j];
    terms_[j].index = j;
    kernel().residuals({tile.design.rows, j + 1, terms_.data()}, &factor_[j * (j + 1) / 2], {},
                       {values_.column(j), nullptr, 0});
  }
}

const double* OrthonormalValues::leverages(const Tile& tile) {
  const std::span sums(values_.column(terms_.size()), tile.design.rows);
  if (const SplinePosterior* const posterior = solution_.posterior()) {
    posterior->variances({tile.inputs[posterior->knots().input], sums.size()},
                         SplinePosterior::kValue, sums.data());
  } else if (float64_suffices_) {
    move_to(tile.cell);
    kernel().leverages_f64(tile.design, square_, values_.column(0), sums.data());
  } else {
    compute(tile);
    std::ranges::fill(sums, 0.0);
    for (std::size_t j = 0; j < terms_.size(); ++j) {
      const double* const values = column(j);
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += values[i] * values[i];
    }
  }
  if (std::isnan(kernel().scan(sums.data(), sums.size()).sum))  // the terms overflowed
    std::ranges::replace_if(sums, [](double sum) { return std::isnan(sum); }, kInfinity);
  return sums.data();
}

}  // namespace leastwise::detail
