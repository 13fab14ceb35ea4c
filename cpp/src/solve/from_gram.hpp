// From a Gram matrix to a solution, without the rows.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "solve/from_qr.hpp"
#include "solve/refine.hpp"
#include "summaries/gram.hpp"

namespace leastwise::detail {

// Regresses the last of `columns` on those before it. The row count and the scales in `solution`
// must already be set. If the matrix cannot hold the problem, the error bounds say so. `triangle`
// may get R, column by column.
void solve_gram(const Gram& gram, std::span<const std::size_t> columns, Solution& solution,
                double* triangle = nullptr);

// Whether a solution from a Gram matrix is as good as one from QR, and surely of full rank.
bool is_well_conditioned(const Solution& solution);

// The normal equations of a model. There is one Gram matrix for each cell of its basis, in which
// the terms come first and y last. A column of ones may stand between.
struct GramSystem final : ResidualSource {
  GramSystem(Solution with_basis, std::vector<Gram> grams);

  [[nodiscard]] std::size_t y() const { return cells[0].size() - 1; }

  // Correlated rows join all the cells of a basis into one.
  [[nodiscard]] Layout cell_layout() const {
    return cells.size() > 1 ? unsolved.basis->layout() : Layout{unsolved.terms()};
  }

  // These two are for a basis of one cell. The first finds out whether the terms span a constant,
  // and returns false if the matrix cannot tell.
  [[nodiscard]] bool seek_constant();
  [[nodiscard]] Solution solve() const;

  // By Cholesky's method, with R rounded to float64. The solution then needs refinement.
  [[nodiscard]] Factored factor() const;

  [[nodiscard]] Residuals at(const Solution& solution) const override;
  [[nodiscard]] bool improves_on_sums() const override { return false; }

  // Aᵀ·W·r.
  [[nodiscard]] std::vector<DoubleDouble> gradient(std::span<const DoubleDouble> coef) const;

  Solution unsolved;  // whose coefficients are zero
  std::vector<Gram> cells;
};

}  // namespace leastwise::detail
