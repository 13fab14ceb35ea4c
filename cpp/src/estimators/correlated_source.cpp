#include "estimators/correlated_source.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "bases/design_tiles.hpp"
#include "estimators/known_covariance.hpp"
#include "solve/row_source.hpp"

namespace leastwise::detail {
namespace {

// The sums of squares of y, from the last two columns, which are ones and y less its offset.
void set_sums_of_y(const Gram& gram, Solution& solution) {
  const std::size_t y = gram.size() - 1;
  const DoubleDouble ones = gram.at(y - 1, y - 1);
  const DoubleDouble cross = gram.at(y - 1, y);
  solution.y_squares = gram.at(y, y) + (cross * 2.0 + ones * solution.y_offset) * solution.y_offset;
  if (solution.centered_tss.value.hi > 0)
    solution.centered_tss = {gram.at(y, y) - cross * cross / ones,
                             4 * gram.error * gram.at(y, y).hi};
}

GramSystem correlated_system(const Rows& rows, std::span<const View> covariance, const Model& model,
                             Purpose purpose, ParallelFor& runner) {
  // The fit that ignores the correlations finds a basis that suits the rows.
  RowSource source(rows, model, runner);
  source.normal_equations({model, rows.x.size(), Method::kQr, purpose});
  const Solution uncorrelated = source.factor(purpose).solution;
  Solution unsolved(uncorrelated, uncorrelated.basis);
  unsolved.x_sample = uncorrelated.x_sample;

  std::vector z(unsolved.terms() + 2, std::vector<DoubleDouble>(rows.size()));
  std::vector<DoubleDouble>& ones = z[unsolved.terms()];
  for_each_tile(*source.rows(), runner, *unsolved.basis, unsolved.w_exponent, [&](std::size_t) {
    return [&](const Tile& tile) {
      const ScaledColumn y = unsolved.target(tile.y);
      for (std::size_t i = 0; i < tile.design.rows; ++i) {
        const std::size_t row = tile.source_row(i);
        for (const DesignColumn& term : std::span(tile.design.columns, tile.design.terms))
          z[term.index][row] = normalized(Tile::value(term, i));
        ones[row] = to_dd(1);
        z.back()[row] = two_sum(y.y[i] * y.scale, -y.offset);
      }
    };
  });
  std::vector<std::size_t> kept;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (ones[row].hi == 0) continue;
    for (std::vector<DoubleDouble>& column : z) column[kept.size()] = column[row];
    kept.push_back(row);
  }
  for (std::vector<DoubleDouble>& column : z) column.resize(kept.size());

  Gram gram = correlated_gram(covariance, kept, std::move(z), unsolved.w_exponent, runner);
  set_sums_of_y(gram, unsolved);
  GramSystem system(std::move(unsolved), {std::move(gram)});
  system.unsolved.spans_constant = uncorrelated.spans_constant;
  return system;
}

}  // namespace

CorrelatedSource::CorrelatedSource(const Rows& rows, std::span<const View> covariance,
                                   const Model& of, Purpose purpose, ParallelFor& threads)
    : Source(of, rows.x.size(), rows.input_names, threads),
      system_(correlated_system(rows, covariance, of, purpose, threads)) {}

const GramSystem* CorrelatedSource::normal_equations(const Job& job) {
  return job.purpose == Purpose::kFit ? &system_ : nullptr;
}

}  // namespace leastwise::detail
