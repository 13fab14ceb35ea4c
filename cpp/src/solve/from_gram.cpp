#include "solve/from_gram.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "solve/rank.hpp"
#include "support/iota.hpp"

namespace leastwise::detail {

void solve_gram(const Gram& gram, std::span<const std::size_t> columns, Solution& solution,
                double* triangle) {
  const std::size_t terms = columns.size() - 1;
  solution.method = Method::kSums;
  solution.term_rms.resize(terms);
  for (std::size_t j = 0; j < terms; ++j)
    solution.term_rms[j] =
        std::sqrt(std::abs(gram.at(columns[j], columns[j]).hi) / solution.total_weight);
  solution.coef.resize(terms + 1);
  if (solution.inverse_r.terms() != terms || !solution.inverse_r.has_low_parts() ||
      solution.inverse_r.is_banded())
    solution.inverse_r = InverseR(terms, true);
  const auto solve = [&](double shift) {
    return gram.solve(columns, shift, solution.coef.data(), solution.inverse_r.storage(), triangle);
  };
  const NormalBounds<double> bounds = solve(0);
  // A ridge the size of the errors still gives the part of the curve that the sums can hold.
  if (const auto size = static_cast<double>(terms + 2); bounds.orthogonality_loss == kInfinity)
    solve(4 * size * (gram.error + 16 * kDdRoundoff * size));
  const DoubleDouble rss = solution.coef.back();
  solution.coef.pop_back();

  solution.condition = solution.estimated_condition();
  solution.orthogonality_loss = bounds.orthogonality_loss;
  solution.curve_error = bounds.curve_error;
  solution.rss = {rss.hi > 0 && solution.rows > terms ? rss : DoubleDouble{}, bounds.rss_error};
  // y is itself a float64, so rounding a fitted value moves it by no more than the residual.
  const double most_rss = solution.rows > terms ? solution.rss.value.hi + solution.rss.error : 0;
  solution.output_rounding = std::min(kRoundoff * std::sqrt(solution.y_squares.hi),
                                      std::sqrt(most_rss) + solution.curve_error);
}

bool is_well_conditioned(const Solution& solution) {
  return solution.orthogonality_loss <= kMaxOrthogonalityLoss && is_far_from_dependent(solution);
}

GramSystem::GramSystem(Solution with_basis, std::vector<Gram> grams)
    : unsolved(std::move(with_basis)), cells(std::move(grams)) {
  unsolved.spans_constant = unsolved.basis->constant().has_value();
  for (std::size_t j = 0; cells.size() == 1 && j < unsolved.terms(); ++j)
    unsolved.term_rms.push_back(std::sqrt(std::abs(cells[0].at(j, j).hi) / unsolved.total_weight));
}

bool GramSystem::seek_constant() {
  if (unsolved.spans_constant || y() == unsolved.terms()) return true;
  Solution ones = unsolved;
  solve_gram(cells[0], iota(y()), ones);
  const double limit = kConstantMisfit * kConstantMisfit * ones.total_weight;
  unsolved.spans_constant = ones.rss.value.hi < limit;
  return std::abs(ones.rss.value.hi - limit) > ones.rss.error;
}

Solution GramSystem::solve() const {
  Solution solution = unsolved;
  std::vector<std::size_t> columns = iota(solution.terms() + 1);
  columns.back() = y();
  solve_gram(cells[0], columns, solution);
  return solution;
}

Factored GramSystem::factor() const {
  const Layout layout = cell_layout();
  const std::size_t extra_columns = y() + 1 - layout.local_terms;
  RFactor triangle(layout, extra_columns, 0);
  for (std::size_t cell = 0; cell < cells.size(); ++cell)
    cells[cell].cholesky(triangle.of_cell(cell));
  return solve_r_factor(unsolved, std::move(triangle), extra_columns > 1);
}

std::vector<DoubleDouble> GramSystem::gradient(std::span<const DoubleDouble> coef) const {
  const Layout layout = cell_layout();
  std::vector<DoubleDouble> sums(coef.size());
  for (std::size_t cell = 0; cell < cells.size(); ++cell) {
    for (std::size_t i = 0; i < layout.local_terms; ++i) {
      DoubleDouble& sum = sums[layout.term(cell, i)];
      sum = sum + cells[cell].at(i, y());
      for (std::size_t j = 0; j < layout.local_terms; ++j)
        sum = sum - cells[cell].at(i, j) * coef[layout.term(cell, j)];
    }
  }
  return sums;
}

// The bounds are those of kernels/ldlt.hpp, summed over the cells.
Residuals GramSystem::at(const Solution& solution) const {
  const Layout layout = cell_layout();
  Residuals found{.gradient = gradient(solution.coef), .misfit = kInfinity};
  std::vector<double> norms(solution.terms());
  double error = 0;
  double fitted_squares = 0;
  for (std::size_t cell = 0; cell < cells.size(); ++cell) {
    const Gram& gram = cells[cell];
    double fitted = gram.norms[y()];
    found.squares = found.squares + gram.at(y(), y());
    for (std::size_t i = 0; i < layout.local_terms; ++i) {
      const std::size_t term = layout.term(cell, i);
      found.squares = found.squares - gram.at(i, y()) * solution.coef[term];
      fitted += std::abs(solution.coef[term].hi) * gram.norms[i];
      norms[term] = std::hypot(norms[term], gram.norms[i]);
    }
    fitted_squares += fitted * fitted;
    error = std::max(error, gram.error);
  }
  for (std::size_t j = 0; j < solution.terms(); ++j)
    found.squares = found.squares - found.gradient[j] * solution.coef[j];
  if (!(found.squares.hi > 0)) found.squares = {};
  error += 16 * kDdRoundoff * static_cast<double>(solution.terms() + 2);
  const double amplification = solution.inverse_r.amplification(norms);
  found.floor = 2 * error * amplification * std::sqrt(fitted_squares);
  found.squares_error = 2 * error * fitted_squares;
  if (!(error * amplification * amplification < 0.25)) {
    std::ranges::fill(found.gradient, DoubleDouble{});  // a step could only do harm
    found.floor = found.squares_error = kInfinity;
  }
  found.rounding = found.squares.hi + found.squares_error;
  return found;
}

}  // namespace leastwise::detail
