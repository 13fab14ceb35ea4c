#include "adjusted/restrainer.hpp"

#include <utility>

#include "adjusted/choose_ridge.hpp"
#include "adjusted/substitution.hpp"
#include "bases/choose_basis.hpp"
#include "terms.hpp"

namespace leastwise::detail {

Restrainer::Restrainer(Rows& rows, const Problem& problem, const Adjustments& adjustments,
                       Method method, TaskRunner& runner)
    : rows_(rows),
      problem_(problem),
      adjustments_(adjustments),
      method_(method),
      runner_(runner),
      ridge_(adjustments.ridge) {}

Solved Restrainer::solve(std::span<const FixedCoefficient> fixed) {
  const bool has_ridge = adjustments_.has_ridge();
  const bool has_points = adjustments_.through && adjustments_.through->y.size() > 0;
  if (fixed.empty() && !has_points && !has_ridge)
    return detail::solve(rows_, problem_.model, method_, Purpose::kFit, runner_, &sums_);

  const Polynomial* const summed =
      has_ridge ? nullptr : for_sums(as_curve_polynomial(problem_.model, problem_.inputs), method_);
  if (!sums_) sums_ = survey(rows_, summed, runner_);
  const Constraints constraints{problem_, adjustments_.through, fixed};
  if (summed != nullptr) {
    if (auto solved = solve_by_substitution(rows_, *sums_, *summed, constraints, runner_))
      return std::move(*solved);
  }
  if (!factored_) factor();
  const Restrained restrained(*factored_, constraints, has_ridge, runner_);
  if (adjustments_.choose_ridge) ridge_ = choose_ridge(restrained, tabulated_->rows, runner_);
  return restrained.solve(tabulated_->rows, ridge_, runner_);
}

void Restrainer::factor() {
  const std::shared_ptr<const Basis> basis =
      adjustments_.has_ridge() ? centred_powers(rows_, problem_.model, sums_->box())
                               : choose_basis(rows_, problem_.model, *sums_, runner_, false);
  refuse_row_mixing(basis->functions(), rows_);
  const QrOptions options{
      .has_given_terms = !basis->functions().empty(),
      .seek_constant = as_curve_polynomial(problem_.model, problem_.inputs) == nullptr,
      .always_balance = true};
  tabulated_.emplace(rows_, basis->functions(), runner_);
  factored_ = solve_qr(tabulated_->rows, basis, mean_of(rows_, *sums_, runner_), options, runner_);
  factored_->solution.y_origin = problem_.units.y_origin();
}

}  // namespace leastwise::detail
