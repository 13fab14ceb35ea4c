// A matrix is a model whose terms are given. It is factored once: from its products if those can
// hold it, and else by QR.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "leastwise/lstsq.hpp"
#include "summaries/gram_reducer.hpp"

namespace leastwise::detail {

class System {
 public:
  // Throws if there are fewer rows than columns. `sides` join the products, after the columns.
  System(const Inputs& a, std::span<const View> sides, const Execution& execution);

  // Null if QR is quicker, or a column is out of their range.
  [[nodiscard]] const GramSummary* products() const { return products_ ? &*products_ : nullptr; }

  // Whether the products hold the columns, which then are independent.
  [[nodiscard]] bool is_summed() const { return design_ && products_; }

  // From the products, for one of the sides. Null unless they hold both it and the columns.
  Solution* solve_side(std::size_t side);

  // The solution from which refinement starts, for the y whose fit by a constant is `mean`.
  // Throws DependentColumns.
  Solution& start(const View& y, const Solution& mean);
  Solution& start_from_zeros();

  // Of the terms, as the solutions have them.
  Gram gram();

  [[nodiscard]] ColumnStats sample() const;

  LstsqResult finish(std::vector<double> x, std::vector<double> rss);

  Rows rows;
  std::size_t columns;
  ParallelFor runner;

 private:
  void sum_gram();
  void solve_column(std::size_t column, Solution& solution);

  std::span<const View> sides_;
  std::optional<GramSummary> products_;
  std::optional<Solution> design_;
  std::optional<std::size_t> solved_column_;  // that the design is the fit of
  std::vector<double> square_factor_;
};

// Sets them from the square factor, if there are only a few.
void set_singular_values(LstsqResult& result, std::size_t columns);

}  // namespace leastwise::detail
