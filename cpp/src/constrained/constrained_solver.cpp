#include "constrained/constrained_solver.hpp"

#include <utility>

#include "constrained/choose_ridge.hpp"
#include "constrained/from_gram.hpp"
#include "model/terms.hpp"
#include "solve/choose_basis.hpp"
#include "solve/from_gram.hpp"
#include "solve/from_power_sums.hpp"

namespace leastwise::detail {

ConstrainedSolver::ConstrainedSolver(Rows& rows, const FitSpec& spec,
                                     const Adjustments& adjustments, Method method,
                                     ParallelFor& runner)
    : rows_(rows),
      spec_(spec),
      adjustments_(adjustments),
      method_(method),
      runner_(runner),
      curve_(as_univariate_polynomial(spec.model, spec.inputs)),
      ridge_(adjustments.ridge) {}

Solved ConstrainedSolver::solve(std::span<const FixedCoefficient> fixed) {
  const bool has_ridge = adjustments_.has_ridge();
  const bool has_points = adjustments_.through && adjustments_.through->y.size() > 0;
  const bool is_plain = fixed.empty() && !has_points && !has_ridge;
  const auto solve_plainly = [&] {
    return detail::solve(rows_, spec_.model, method_, Purpose::kFit, runner_, &sums_);
  };
  // A plain fit hands over its power sums, but not its products.
  if (is_plain && (adjustments_.bounds.empty() || curve_ != nullptr)) return solve_plainly();
  if (!std::exchange(tried_sums_, true)) sum();
  const Constraints constraints{spec_, adjustments_.through, fixed};
  if (summed_) {
    if (auto solved = solve_by_substitution(rows_for(*summed_->unsolved.basis), *summed_,
                                            constraints, runner_))
      return std::move(*solved);
  }
  if (is_plain) return solve_plainly();
  if (!factored_) factor();
  const ConstrainedQr constrained(*factored_, constraints, has_ridge, runner_);
  if (adjustments_.choose_ridge) ridge_ = choose_ridge(constrained, tabulated_->rows, runner_);
  return constrained.solve(tabulated_->rows, ridge_, runner_);
}

void ConstrainedSolver::sum() {
  const Polynomial* const powers = adjustments_.has_ridge() ? nullptr : for_sums(curve_, method_);
  if (!sums_) sums_ = scan(rows_, powers, runner_);
  // Constraints cost far more on a triangle than on sums.
  const std::size_t terms = spec_.model.terms(spec_.inputs);
  if (powers != nullptr) {
    summed_ = as_gram(*sums_, *powers, rows_.axis(0));
    if (!summed_->unsolved.centered_tss.is_accurate())
      summed_->unsolved.centered_tss = mean().centered_tss;
  } else if (!adjustments_.has_ridge() &&
             prefers_gram(rows_, spec_.model, sums_->rows() + terms * terms, method_)) {
    const auto basis = centred_powers(rows_, spec_.model, sums_->box(), true);
    summed_ = sum_gram(rows_for(*basis), basis, mean(), runner_);
  }
  if (summed_) summed_->unsolved.y_origin = spec_.units.y_origin();
}

const Solution& ConstrainedSolver::mean() {
  if (!mean_) mean_ = intercept_only_fit(rows_, *sums_, runner_);
  return *mean_;
}

const Rows& ConstrainedSolver::rows_for(const Basis& basis) {
  if (!tabulated_) tabulated_.emplace(rows_, basis.functions(), runner_);
  return tabulated_->rows;
}

void ConstrainedSolver::factor() {
  const std::shared_ptr<const Basis> basis =
      adjustments_.has_ridge() ? centred_powers(rows_, spec_.model, sums_->box())
                               : choose_basis(rows_, spec_.model, *sums_, runner_, false);
  const QrOptions options{.has_given_terms = !basis->functions().empty(),
                          .seek_constant = curve_ == nullptr,
                          .always_standardize = true};
  factored_ = solve_qr(rows_for(*basis), basis, mean(), options, runner_);
  factored_->solution.y_origin = spec_.units.y_origin();
}

}  // namespace leastwise::detail
