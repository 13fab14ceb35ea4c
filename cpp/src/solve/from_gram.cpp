#include "solve/from_gram.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "solve/from_qr.hpp"
#include "solve/rank.hpp"

namespace leastwise::detail {

bool is_sound(const Solution& solution) {
  return solution.distortion <= kMaxSumsDistortion && is_far_from_dependent(solution);
}

std::optional<Summed> sum_products(const Rows& rows, std::shared_ptr<const Basis> basis,
                                   const Solution& mean, TaskRunner& runner) {
  const std::vector<std::size_t> terms = first_places(basis->terms());
  const bool seeks_constant = !basis->constant();
  Solution solution;
  static_cast<Sample&>(solution) = mean;
  solution.basis = std::move(basis);
  solution.spans_constant = true;
  if (!seeks_constant) solution.y_offset = mean.y_offset;  // which subtracts exactly
  Products products = Products::of(rows, solution, seeks_constant, runner);
  if (!std::ranges::all_of(terms, [&](std::size_t j) { return products.holds(j); }))
    return std::nullopt;
  if (seeks_constant) {
    products.gram.solve(terms, terms.size(), solution);
    const double limit = kConstantMisfit * kConstantMisfit * mean.total_weight;
    if (!(std::abs(solution.rss.value.hi - limit) > solution.rss.error)) return std::nullopt;
    solution.spans_constant = solution.rss.value.hi < limit;
  }
  return Summed(std::move(solution), std::move(products.gram));
}

std::optional<Solution> solve_products(const Rows& rows, std::shared_ptr<const Basis> basis,
                                       const Solution& mean, TaskRunner& runner) {
  std::optional<Summed> summed = sum_products(rows, std::move(basis), mean, runner);
  if (!summed) return std::nullopt;
  Solution& solution = summed->blank;
  summed->gram.solve(first_places(solution.terms()), summed->y(), solution);
  return is_sound(solution) ? std::optional(std::move(solution)) : std::nullopt;
}

}  // namespace leastwise::detail
