#include "lstsq/factorization.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "bases/column_basis.hpp"
#include "bases/standardized_basis.hpp"
#include "solve/from_gram.hpp"
#include "solve/from_qr.hpp"
#include "solve/rank.hpp"
#include "solve/route.hpp"
#include "support/format.hpp"
#include "support/iota.hpp"

namespace leastwise::detail {
namespace {

// R with any scaling and centring of the columns undone.
std::vector<double> square_factor(const Factored& factored) {
  const std::size_t size = factored.solution.terms();
  std::vector<double> square(size * size);
  factored.triangle.for_each_entry([&](auto i, auto j, double value) {
    square[j * size + i] = factored.solution.term_rms[j] > 0 ? value : 0;  // its pivot was raised
  });
  const auto* const standardized =
      dynamic_cast<const StandardizedBasis*>(factored.solution.basis.get());
  if (standardized == nullptr) return square;
  const std::optional<Constant> constant = standardized->constant();
  const std::vector<double> centred = square;
  for (std::size_t j = 0; j < size; ++j) {
    const auto [exponent, offset] = standardized->changes()[j];
    for (std::size_t i = 0; i < size; ++i) {
      const double one =
          constant ? centred[constant->first * size + i] * constant->coefficient.hi : 0;
      square[j * size + i] = (centred[j * size + i] + offset * one) * power_of_two(exponent);
    }
  }
  return square;
}

}  // namespace

MatrixSystem::MatrixSystem(const Inputs& a, std::span<const View> rhs, const Execution& execution)
    : rows(Rows::of_points(a)), columns(rows.x.size()), runner(execution), rhs_(rhs) {
  rows.nan_policy = NanPolicy::kRaise;
  rows.all_usable = true;  // a value that is not finite spoils R, and is then looked for
  if (rows.size() < columns) {
    throw DependentColumns(
        {text(count_of(rows.size(), "row"), " cannot tell ", columns, " columns apart"),
         rows.size()},
        {});
  }
  if (!tries_gram_of_matrix(rows.size(), columns)) return;
  Rows all = rows;
  std::vector<View> joined(rows.x.begin(), rows.x.end());
  if (!rhs.empty()) {
    joined.insert(joined.end(), rhs.begin(), rhs.end() - 1);
    all.x = joined;
    all.y = rhs.back();
  }
  summed_ = GramReducer::of(all, ColumnBasis(0, joined.size()), {nullptr, 1, 0}, 0, false, runner);
  for (std::size_t j = 0; j < columns; ++j) {
    if (summed_->is_in_range(j)) continue;
    summed_.reset();
    return;
  }
  Solution solution(counts(), std::make_shared<ColumnBasis>(0, columns));
  square_factor_.resize(columns * columns);
  solve_column(columns, solution, square_factor_.data());
  if (is_well_conditioned(solution)) design_ = std::move(solution);
}

void MatrixSystem::solve_column(std::size_t column, Solution& solution, double* triangle) {
  Gram& gram = summed_->cells[0];
  ColumnStats stats = counts();
  const double size = summed_->ranges[column].magnitude();
  stats.y_exponent = size > 0 && summed_->is_in_range(column) ? exponent_above(size) : 0;
  gram.scale(column, power_of_two(-stats.y_exponent));
  stats.y_squares = gram.at(column, column);
  solution.restart(stats);
  std::vector<std::size_t> used = iota(columns + 1);
  used.back() = column;
  solve_gram(gram, used, solution, triangle);
  gram.scale(column, power_of_two(stats.y_exponent));
  solved_column_ = column;
}

Solution* MatrixSystem::solve_summed(std::size_t k) {
  const std::size_t column = columns + k;
  if (!design_ || !summed_ || k >= rhs_.size() || !summed_->is_in_range(column)) return nullptr;
  if (solved_column_ != column) solve_column(column, *design_, nullptr);
  rows.y = rhs_[k];
  return &*design_;
}

Solution& MatrixSystem::start(const View& y, const ColumnStats& stats) {
  rows.y = y;
  solved_column_.reset();
  if (design_) {
    design_->restart(stats);
    return *design_;
  }
  std::shared_ptr<const Basis> basis = std::make_shared<ColumnBasis>(0, columns);
  const bool has_ranges = summed_.has_value();
  if (has_ranges) {
    summed_->ranges.resize(columns);
    basis = std::make_shared<StandardizedBasis>(basis, std::move(summed_->ranges));
    summed_.reset();
  }
  Factored factored = solve_qr(rows, basis, stats, {.has_given_terms = !has_ranges}, runner);
  square_factor_ = square_factor(factored);
  const auto names = [&] {
    std::vector<std::string> all(columns);
    for (std::size_t j = 0; j < columns; ++j) all[j] = "column " + std::to_string(j);
    return all;
  };
  try {
    // NumPy's cut-off is enough, since a small matrix can be solved well beyond a model's limit.
    if (checks_rank)
      check_rank(factored.solution, factored.triangle, names,
                 2 * kRoundoff * static_cast<double>(rows.size()));
  } catch (const RankError& error) {
    throw DependentColumns(error, std::move(square_factor_));
  }
  return design_.emplace(std::move(factored.solution));
}

Gram MatrixSystem::gram() {
  if (!summed_)
    return GramReducer::of(rows, *design_->basis, {nullptr, 1, 0}, 0, false, runner).cells[0];
  return summed_->cells[0];
}

ColumnStats MatrixSystem::counts() const {
  ColumnStats known;
  known.rows = rows.size();
  known.total_weight = static_cast<double>(rows.size());
  return known;
}

LstsqResult MatrixSystem::finish(std::vector<double> x, std::vector<double> rss) {
  if (!design_) start_from_zeros();
  LstsqResult result{std::move(x), std::move(rss), columns, std::move(square_factor_), {}};
  set_singular_values(result, columns);
  return result;
}

void set_singular_values(LstsqResult& result, std::size_t columns) {
  if (columns > kFewSingularValues || result.square_factor.empty()) return;
  result.singular_values.resize(columns);
  kernel().singular_values(result.square_factor.data(), columns, result.singular_values.data());
}

}  // namespace leastwise::detail
