#include "constrained/constrained_solver.hpp"

#include <utility>

#include "constrained/choose_ridge.hpp"
#include "constrained/from_gram.hpp"
#include "leastwise/errors.hpp"
#include "solve/row_residuals.hpp"
#include "support/format.hpp"

namespace leastwise::detail {

Purpose purpose_of(const Adjustments& adjustments) {
  if (adjustments.has_ridge()) return Purpose::kRidge;
  return adjustments.points() > 0 || !adjustments.bounds.empty() ? Purpose::kConstrained
                                                                 : Purpose::kFit;
}

void check_adjustments(const Adjustments& adjustments, std::size_t terms, Method method) {
  if (method == Method::kFilter) throw InputError("method must be 'auto', 'qr' or 'sums'");
  const std::vector<Limits>& bounds = adjustments.bounds;
  if (!bounds.empty() && bounds.size() != terms) {
    throw InputError(
        text("the model has ", count_of(terms, "term"), ", but got bounds for ", bounds.size()));
  }
  for (std::size_t j = 0; j < bounds.size(); ++j) {
    const auto [lower, upper] = bounds[j];
    if (lower <= upper && lower < kInfinity && upper > -kInfinity) continue;
    throw InputError(
        text("the bounds are impossible: no coef[", j, "] lies from ", lower, " to ", upper));
  }
  if (!bounds.empty() && adjustments.choose_ridge)
    throw InputError("bounds and ridge='loo' cannot be combined");
  if (!(adjustments.ridge >= 0 && adjustments.ridge <= 1e200))
    throw InputError(text("ridge must be from 0 to 1e200, got ", adjustments.ridge));
  if (purpose_of(adjustments) == Purpose::kFit) return;
  if (method == Method::kSums)
    throw InputError(
        "method 'sums' cannot be combined with through, bounds or ridge; use 'auto' or 'qr'");
  if (terms > kMaxRestrainedTerms) {
    throw InputError(text("through, bounds and ridge take up to ", kMaxRestrainedTerms,
                          " terms, but the model has ", terms));
  }
}

Solved ConstrainedSolver::solve(std::span<const FixedCoefficient> fixed) {
  const Purpose purpose = purpose_of(adjustments_);
  const bool is_plain = fixed.empty() && adjustments_.points() == 0 && purpose != Purpose::kRidge;
  const GramSystem* const system =
      source_.normal_equations({spec_.model, spec_.inputs, method_, purpose});
  if (is_plain) return detail::solve(source_, method_);
  const Constraints constraints{spec_, adjustments_.through, fixed};
  if (system != nullptr) {
    if (auto solved = solve_by_substitution(source_, *system, constraints))
      return std::move(*solved);
  }
  if (!factored_) {
    factored_ = source_.factor(purpose);
    if (purpose == Purpose::kRidge)
      penalty_.emplace(factored_->solution, dense_triangle(*factored_));
  }
  const ConstrainedQr constrained(*factored_, constraints, penalty_ ? &*penalty_ : nullptr,
                                  source_.runner);
  if (adjustments_.choose_ridge)
    ridge_ = choose_ridge(constrained, *source_.rows(), source_.runner);
  return constrained.solve(source_.residuals(), ridge_);
}

Solution ConstrainedSolver::solve_subset(const Subset& subset) const {
  const Rows rows = source_.rows()->restricted_to(subset);
  const Solution& whole = factored_.value().solution;
  const Factored factored = solve_qr(rows, whole.basis, whole, {}, source_.runner);
  return ConstrainedQr(factored, {spec_, adjustments_.through, {}}, &penalty_.value(),
                       source_.runner)
      .solve(RowResiduals(rows, source_.runner), ridge_)
      .solution;
}

}  // namespace leastwise::detail
