#include "lstsq/factorization.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <string>
#include <utility>

#include "bases/column_basis.hpp"
#include "bases/standardized_basis.hpp"
#include "solve/from_gram.hpp"
#include "solve/from_qr.hpp"
#include "solve/rank.hpp"
#include "support/format.hpp"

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

System::System(const Inputs& a, std::span<const View> sides, const Execution& execution)
    : rows(Rows::of_points(a)), columns(rows.x.size()), runner(execution), sides_(sides) {
  rows.nan_policy = NanPolicy::kRaise;
  rows.all_usable = true;  // a value that is not finite spoils R, and is then looked for
  if (rows.size() < columns) {
    throw DependentColumns(
        {text(count_of(rows.size(), "row"), " cannot tell ", columns, " columns apart"),
         rows.size()},
        {});
  }
  if (GramSummary::is_preferred(rows.size(), columns)) sum_gram();
}

void System::sum_gram() {
  Rows all = rows;
  std::vector<View> joined;
  if (sides_.size() > 1) {
    joined.assign(rows.x.begin(), rows.x.end());
    joined.insert(joined.end(), sides_.begin(), sides_.end() - 1);
    all.x = joined;
  }
  if (!sides_.empty()) all.y = sides_.back();
  Solution solution;
  solution.basis = std::make_shared<ColumnBasis>(0, all.x.size());
  products_ = GramSummary::of(all, solution, false, runner);
  for (std::size_t j = 0; j < columns; ++j) {
    if (!products_->holds(j)) return products_.reset();
  }
  if (!joined.empty()) solution.basis = std::make_shared<ColumnBasis>(0, columns);
  solve_column(columns, solution);
  if (is_well_conditioned(solution)) design_ = std::move(solution);
}

void System::solve_column(std::size_t column, Solution& solution) {
  Gram& gram = products_->gram;
  Solution mean;
  static_cast<ColumnStats&>(mean) = sample();
  const double size = products_->ranges[column].magnitude();
  mean.y_exponent = size > 0 && products_->holds(column) ? exponent_above(size) : 0;
  gram.scale(column, power_of_two(-mean.y_exponent));
  mean.y_squares = gram.at(column, column);
  restart(solution, mean);
  solution.method = Method::kSums;
  gram.solve(iota(columns), column, solution, design_ ? nullptr : &square_factor_);
  gram.scale(column, power_of_two(mean.y_exponent));
  solved_column_ = column;
}

Solution* System::solve_side(std::size_t side) {
  const std::size_t column = columns + side;
  if (!is_summed() || side >= sides_.size() || !products_->holds(column)) return nullptr;
  if (solved_column_ != column) solve_column(column, *design_);
  rows.y = sides_[side];
  return &*design_;
}

Solution& System::start(const View& y, const Solution& mean) {
  rows.y = y;
  solved_column_.reset();
  if (design_) {
    restart(*design_, mean);
    return *design_;
  }
  std::shared_ptr<const Basis> basis = std::make_shared<ColumnBasis>(0, columns);
  const bool has_ranges = products_.has_value();
  if (has_ranges) {
    products_->ranges.resize(columns);
    basis = std::make_shared<StandardizedBasis>(basis, std::move(products_->ranges));
    products_.reset();
  }
  Factored factored = solve_qr(rows, basis, mean, {.has_given_terms = !has_ranges}, runner);
  square_factor_ = square_factor(factored);
  try {
    check_rank(factored.solution, factored.triangle, [&] {
      std::vector<std::string> names(columns);
      for (std::size_t j = 0; j < columns; ++j) names[j] = "column " + std::to_string(j);
      return names;
    });
  } catch (const RankError& error) {
    throw DependentColumns(error, std::move(square_factor_));
  }
  return design_.emplace(std::move(factored.solution));
}

Solution& System::start_from_zeros() {
  Solution mean;
  static_cast<ColumnStats&>(mean) = sample();
  return start(zeros(rows.size()), mean);
}

Gram System::gram() {
  if (is_summed()) return products_->gram;
  return GramSummary::of(rows, *design_, false, runner).gram;
}

ColumnStats System::sample() const {
  ColumnStats known;
  known.rows = rows.size();
  known.total_weight = static_cast<double>(rows.size());
  return known;
}

LstsqResult System::finish(std::vector<double> x, std::vector<double> rss) {
  if (!design_) start_from_zeros();
  LstsqResult result{std::move(x), std::move(rss), columns, std::move(square_factor_), {}};
  set_singular_values(result, columns);
  return result;
}

void set_singular_values(LstsqResult& result, std::size_t columns) {
  std::array<double, 2 * kMaxLanes> values{};
  if (!kernel().singular_values(result.square_factor.data(), columns, values.data())) return;
  std::ranges::sort(values, std::greater<>());
  result.singular_values.assign(values.data(), values.data() + columns);
}

}  // namespace leastwise::detail
