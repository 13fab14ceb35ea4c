// A matrix is a model whose terms are given. It is factored once: from its Gram matrix if that is
// well conditioned, and else by QR.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "leastwise/lstsq.hpp"
#include "solve/solution.hpp"
#include "summaries/gram_reducer.hpp"

namespace leastwise::detail {

class MatrixSystem {
 public:
  // Throws if there are fewer rows than columns. `rhs` join the Gram matrix, after the columns.
  MatrixSystem(const Inputs& a, std::span<const View> rhs, const Execution& execution);

  // The solution for one of those right-hand sides. Null unless the Gram matrix holds it.
  Solution* solve_summed(std::size_t k);

  // The solution from which refinement starts, for a y with these statistics.
  // Throws DependentColumns.
  Solution& start(const View& y, const ColumnStats& stats);
  Solution& start_from_zeros() { return start(zeros(rows.size()), counts()); }

  // Of the terms, as the solutions have them.
  Gram gram();

  LstsqResult finish(std::vector<double> x, std::vector<double> rss);

  Rows rows;
  std::size_t columns;
  ParallelFor runner;
  bool checks_rank = true;

 private:
  [[nodiscard]] ColumnStats counts() const;
  void solve_column(std::size_t column, Solution& solution, double* triangle);

  std::span<const View> rhs_;
  std::optional<GramReducer> summed_;
  std::optional<Solution> design_;
  std::optional<std::size_t> solved_column_;  // that the design is the fit of
  std::vector<double> square_factor_;
};

void set_singular_values(LstsqResult& result, std::size_t columns);

// As `shortest_solution`, for a system that is set up.
LstsqResult solve_underdetermined(MatrixSystem& system, std::span<const View> b);

// The solution of least norm, for a matrix whose columns are dependent.
LstsqResult solve_rank_deficient(const Inputs& a, std::span<const View> b,
                                 const std::vector<double>& square_factor,
                                 const Execution& execution);

}  // namespace leastwise::detail
