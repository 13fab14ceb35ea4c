#include "leverage.hpp"

#include <algorithm>
#include <cmath>

namespace leastwise::detail {

OrthonormalValues::OrthonormalValues(const Solution& solution, std::size_t capacity,
                                     double max_loss)
    : solution_(solution),
      layout_(solution.basis->layout()),
      float64_suffices_(layout_.cells == 1 && solution.spared_terms == 0 &&
                        solution.estimated_condition() <= max_loss * std::sqrt(solution.terms())),
      terms_(layout_.local_terms),
      values_(capacity, layout_.local_terms + 1) {}

void OrthonormalValues::move_to(std::size_t cell) {
  cell_ = cell;
  std::vector<double> space;
  const double* const square = solution_.orthonormal.of_cell(layout_, cell, space);
  factor_.clear();
  for (std::size_t j = 0; j < terms_.size(); ++j) {
    for (std::size_t i = 0; i <= j; ++i) {
      factor_.push_back(layout_.cells == 1 ? solution_.orthonormal.at(j, i)
                                           : pair(square[j * terms_.size() + i]));
    }
  }
}

// In double-double, since the sums' own terms are powers, which cancel.
void OrthonormalValues::compute(const Tile& tile) {
  if (cell_ != tile.cell) move_to(tile.cell);
  for (std::size_t j = 0; j < terms_.size(); ++j) {
    terms_[j] = tile.design.columns[j];
    terms_[j].index = j;
    kernel().residuals({tile.design.rows, j + 1, terms_.data()}, &factor_[j * (j + 1) / 2], {},
                       {values_.column(j), nullptr, 0});
  }
}

const double* OrthonormalValues::leverages(const Tile& tile) {
  const std::span sums(values_.column(terms_.size()), tile.design.rows);
  if (float64_suffices_) {
    kernel().rough_leverages(tile.design, solution_.orthonormal.row(0), values_.column(0),
                             sums.data());
  } else {
    compute(tile);
    std::ranges::fill(sums, 0.0);
    for (std::size_t j = 0; j < terms_.size(); ++j) {
      const double* const values = column(j);
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += values[i] * values[i];
    }
  }
  for (double& sum : sums) sum = std::isnan(sum) ? kInfinity : sum;  // the terms overflowed
  return sums.data();
}

}  // namespace leastwise::detail
