#include "solve/from_gram.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "solve/from_qr.hpp"
#include "solve/rank.hpp"

namespace leastwise::detail {

bool is_well_conditioned(const Solution& solution) {
  return solution.orthogonality_loss <= kMaxOrthogonalityLoss && is_far_from_dependent(solution);
}

std::optional<GramSystem> sum_gram(const Rows& rows, std::shared_ptr<const Basis> basis,
                                   const Solution& mean, ParallelFor& runner) {
  const std::vector<std::size_t> terms = iota(basis->terms());
  const bool seeks_constant = !basis->constant();
  Solution solution;
  static_cast<ColumnStats&>(solution) = mean;
  solution.basis = std::move(basis);
  solution.spans_constant = true;
  if (!seeks_constant) solution.y_offset = mean.y_offset;  // which subtracts exactly
  GramSummary products = GramSummary::of(rows, solution, seeks_constant, runner);
  if (!std::ranges::all_of(terms, [&](std::size_t j) { return products.holds(j); }))
    return std::nullopt;
  if (seeks_constant) {
    products.gram.solve(terms, terms.size(), solution);
    const double limit = kConstantMisfit * kConstantMisfit * mean.total_weight;
    if (!(std::abs(solution.rss.value.hi - limit) > solution.rss.error)) return std::nullopt;
    solution.spans_constant = solution.rss.value.hi < limit;
  }
  return GramSystem(std::move(solution), std::move(products.gram));
}

std::optional<Solution> solve_gram(const Rows& rows, std::shared_ptr<const Basis> basis,
                                   const Solution& mean, ParallelFor& runner) {
  std::optional<GramSystem> summed = sum_gram(rows, std::move(basis), mean, runner);
  if (!summed) return std::nullopt;
  Solution& solution = summed->unsolved;
  summed->gram.solve(iota(solution.terms()), summed->y(), solution);
  return is_well_conditioned(solution) ? std::optional(std::move(solution)) : std::nullopt;
}

}  // namespace leastwise::detail
