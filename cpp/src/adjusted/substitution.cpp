// Each equation gives one coefficient in terms of later ones. Substituting those leaves normal
// equations for the free coefficients, whose terms reach further, and so have larger error bounds.
#include "adjusted/substitution.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "adjusted/restrained.hpp"
#include "adjusted/restraints.hpp"
#include "leastwise/errors.hpp"
#include "sums_solver.hpp"

namespace leastwise::detail {
namespace {

// With more growth than this, the first entries were poor pivots.
constexpr double kMaxSubstitutionGrowth = 1e8;

// The products of the free terms and y, which comes last.
class FreeSystem {
 public:
  FreeSystem(const NormalSystem& whole, const Equations& equations)
      : size_(whole.terms + 1),
        products_(size_ * size_),
        reach_(whole.reach, whole.reach + size_),
        error_(whole.error + 16 * kPairRoundoff * whole.gram[0].hi *
                                 static_cast<double>(equations.rows().size())),
        terms_(size_) {
    for (std::size_t i = 0; i < whole.terms; ++i) {
      for (std::size_t j = i; j < whole.terms; ++j) at(i, j) = whole.gram[i * whole.row_step + j];
      at(i, whole.terms) = whole.products[i];
    }
    products_.back() = whole.squares;
    std::iota(terms_.begin(), terms_.end(), 0);
    for (const Equations::Row& row : equations.rows()) substitute(row);
  }

  // Where each free term stands among all.
  [[nodiscard]] std::span<const std::size_t> terms() const {
    return std::span(terms_).first(terms_.size() - 1);
  }

  Solution solve(const Sample& sample) {
    const std::size_t count = terms().size();
    std::vector<Pair> packed((count + 1) * count);
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t j = i; j < count; ++j) packed[i * count + j] = at(terms_[i], terms_[j]);
      packed[count * count + i] = at(terms_[i], size_ - 1);
    }
    for (std::size_t i = 0; i <= count; ++i) reach_[i] = reach_[terms_[i]];
    Solution solution;
    static_cast<Sample&>(solution) = sample;
    solve_normal({count, packed.data(), count, packed.data() + count * count, products_.back(),
                  reach_.data(), error_, nullptr},
                 solution);
    return solution;
  }

 private:
  Pair& at(std::size_t i, std::size_t j) {
    return products_[std::min(i, j) * size_ + std::max(i, j)];
  }

  // Each column loses its share of the pivot's.
  void substitute(const Equations::Row& row) {
    const std::size_t pivot = row.pivot;
    std::erase(terms_, pivot);
    for (const std::size_t j : terms_) {
      const Pair share = j + 1 < size_ ? row.entries[j] : row.value;
      if (share.hi == 0) continue;
      for (const std::size_t i : terms_) at(i, j) = at(i, j) - at(i, pivot) * share;
      at(j, pivot) = at(j, pivot) - at(pivot, pivot) * share;
      at(j, j) = at(j, j) - at(j, pivot) * share;
      reach_[j] += std::abs(share.hi) * reach_[pivot];
    }
  }

  std::size_t size_;
  std::vector<Pair> products_;  // the upper triangle of a square
  std::vector<double> reach_;
  double error_;
  std::vector<std::size_t> terms_;
};

// Fills a solution in from that for its free terms.
void lift(const Solution& free, std::span<const std::size_t> places, const Equations& equations,
          Solution& solution) {
  const std::size_t terms = solution.terms();
  solution.orthonormal = Orthonormalizer(terms, true);
  const Columns storage = solution.orthonormal.storage();
  const ShortArray<Pair> row(terms);
  for (std::size_t j = 0; j < places.size(); ++j) {
    solution.coef[places[j]] = free.coef[j];
    std::ranges::fill(row, Pair{});
    for (std::size_t i = 0; i <= j; ++i) row[places[i]] = free.orthonormal.at(j, i);
    equations.enforce(row, true);
    for (std::size_t i = 0; i <= places[j]; ++i) {
      storage.hi[places[j] * terms + i] = row[i].hi;
      storage.lo[places[j] * terms + i] = row[i].lo;
    }
  }
  equations.enforce(solution.coef);
  solution.spared_terms = terms - places.size();
  solution.condition = std::max(free.condition, 1.0);
  solution.distortion = free.distortion;
  solution.rss = free.rss;
  const double residual_norm = std::sqrt(free.rss.value.hi + free.rss.error);
  const double noise = Restraints(equations).noise(solution, residual_norm);
  solution.curve_error = free.curve_error + noise;
  solution.rss.error += 2 * noise * residual_norm;
  solution.output_rounding = std::max(free.output_rounding, kRoundoff * residual_norm);
}

// Aᵀ·W·r.
std::vector<Pair> gradient_at(std::span<const Pair> coef, const NormalSystem& system) {
  std::vector<Pair> gradient(system.products, system.products + system.terms);
  for (std::size_t j = 0; j < coef.size(); ++j) {
    for (std::size_t i = 0; coef[j].hi != 0 && i < coef.size(); ++i)
      gradient[i] =
          gradient[i] - system.gram[std::min(i, j) * system.row_step + std::max(i, j)] * coef[j];
  }
  return gradient;
}

}  // namespace

std::optional<Solved> solve_by_substitution(const Rows& rows, const PowerSums& sums,
                                            const Polynomial& model, const Constraints& constraints,
                                            TaskRunner& runner) {
  std::optional<Equations> equations;
  std::vector<Pair> gradient;
  const auto solve_constrained = [&](const NormalSystem& system, Solution& solution) {
    solution.y_origin = rows.units->y_origin();
    solution.coef.resize(system.terms);
    size_terms(system, solution);
    try {
      equations = constrain(solution, constraints, Pivoting::kFirst, runner);
    } catch (const InputError&) {
      return;  // better pivots decide that
    }
    FreeSystem free(system, *equations);
    lift(free.solve(solution), free.terms(), *equations, solution);
    if (!constraints.fixed.empty()) gradient = gradient_at(solution.coef, system);
  };
  Solution solution = solve_sums(sums, model, rows.axis(0), std::ref(solve_constrained));
  const bool holds = equations && equations->growth() <= kMaxSubstitutionGrowth &&
                     solution.distortion <= kMaxSumsDistortion &&
                     solution.term_sizes() < kFarthestCurve;
  if (!holds) return std::nullopt;
  if (!solution.spread.is_resolved()) solution.spread = mean_of(rows, sums, runner).spread;
  Restraints restraints(*equations);
  if (!gradient.empty()) restraints.adjust(solution.coef, gradient);
  return restraints.finish(rows, std::move(solution), constraints.fixed.size(), runner);
}

}  // namespace leastwise::detail
