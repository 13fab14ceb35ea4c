// Each equation gives one coefficient in terms of later ones. Substituting those leaves normal
// equations for the free coefficients, whose terms are larger, and so have larger error bounds.
#include "constrained/from_gram.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "constrained/from_qr.hpp"
#include "constrained/refinement_terms.hpp"
#include "leastwise/errors.hpp"
#include "support/iota.hpp"

namespace leastwise::detail {
namespace {

// With more growth than this, the first entries were poor pivots.
constexpr double kMaxSubstitutionGrowth = 1e8;

// Each other column loses its share of the pivot's. Returns the free terms, and then y.
std::vector<std::size_t> substitute(const Equations& equations, const GramSystem& system,
                                    Gram& gram) {
  std::vector<std::size_t> left = iota(system.unsolved.terms() + 1);
  left.back() = system.y();
  for (const Equations::Row& row : equations.rows()) {
    const std::size_t pivot = row.pivot;
    std::erase(left, pivot);
    for (const std::size_t j : left) {
      const DoubleDouble share = j == left.back() ? row.value : row.entries[j];
      if (share.hi == 0) continue;
      for (const std::size_t i : left) gram.at(i, j) = gram.at(i, j) - gram.at(i, pivot) * share;
      gram.at(j, pivot) = gram.at(j, pivot) - gram.at(pivot, pivot) * share;
      gram.at(j, j) = gram.at(j, j) - gram.at(j, pivot) * share;
      gram.norms[j] += std::abs(share.hi) * gram.norms[pivot];
    }
    gram.error += 16 * kDdRoundoff;
  }
  return left;
}

// Fills a solution in from that for its free terms.
void lift(const Solution& free, std::span<const std::size_t> places, const Equations& equations,
          Solution& solution) {
  const std::size_t terms = solution.terms();
  solution.inverse_r = InverseR(terms, true);
  const DdMatrixView storage = solution.inverse_r.storage();
  std::vector<DoubleDouble> row(terms);
  for (std::size_t j = 0; j < places.size(); ++j) {
    solution.coef[places[j]] = free.coef[j];
    std::ranges::fill(row, DoubleDouble{});
    for (std::size_t i = 0; i <= j; ++i) row[places[i]] = free.inverse_r.at(j, i);
    equations.enforce(row, true);
    for (std::size_t i = 0; i <= places[j]; ++i) {
      storage.hi[places[j] * terms + i] = row[i].hi;
      storage.lo[places[j] * terms + i] = row[i].lo;
    }
  }
  equations.enforce(solution.coef);
  solution.method = Method::kSums;
  solution.spared_dof = static_cast<double>(terms - places.size());
  solution.condition = std::max(free.condition, 1.0);
  solution.orthogonality_loss = free.orthogonality_loss;
  solution.rss = free.rss;
  const double residual_norm = std::sqrt(free.rss.value.hi + free.rss.error);
  const double noise = ConstraintsAndPenalty(equations).noise(solution, residual_norm);
  solution.curve_error = free.curve_error + noise;
  solution.rss.error += 2 * noise * residual_norm;
  solution.output_rounding = std::max(free.output_rounding, kRoundoff * residual_norm);
}

}  // namespace

std::optional<Solved> solve_by_substitution(Source& source, const GramSystem& system,
                                            const Constraints& constraints) {
  Solution solution = system.unsolved;
  std::optional<Equations> equations;
  try {
    equations = constrain(solution, constraints, Pivoting::kFirst, source.runner);
  } catch (const InputError&) {
    return std::nullopt;  // better pivots decide that
  }
  if (!(equations->growth() <= kMaxSubstitutionGrowth)) return std::nullopt;
  Gram gram = system.cells[0];
  const std::vector<std::size_t> places = substitute(*equations, system, gram);
  Solution free;
  static_cast<ColumnStats&>(free) = solution;
  solve_gram(gram, places, free);
  lift(free, std::span(places).first(free.terms()), *equations, solution);
  if (!is_well_conditioned(solution) || !(solution.term_sizes() < kFarthestCurve))
    return std::nullopt;
  ConstraintsAndPenalty constraint_terms(*equations);
  if (!constraints.fixed.empty()) {
    std::vector<DoubleDouble> gradient = system.gradient(solution.coef);
    constraint_terms.adjust(solution.coef, gradient);
  }
  return constraint_terms.finish(source.residuals(), source.model, std::move(solution),
                                 constraints.fixed.size());
}

}  // namespace leastwise::detail
