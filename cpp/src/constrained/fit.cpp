// Checks the adjustments, and sends the rows to the solver that they need.
#include <cmath>

#include "constrained/bounds.hpp"
#include "constrained/robust.hpp"
#include "leastwise/errors.hpp"
#include "support/format.hpp"

namespace leastwise {
namespace {

using namespace detail;

void check_robust(const Adjustments& adjustments, const Rows& rows) {
  if (adjustments.has_ridge()) throw InputError("robust and ridge cannot be combined");
  if (!adjustments.bounds.empty()) throw InputError("bounds and robust cannot be combined");
  if (rows.weighting != Weighting::kNone && rows.weighting != Weighting::kRelative) {
    throw InputError(
        "robust and sigma cannot be combined, since a robust fit estimates the noise; give "
        "weights of 1/sigma²");
  }
  if (rows.relay != nullptr)
    throw InputError("a robust fit takes medians over the rows, so it needs them in memory");
  if (adjustments.max_iterations == 0) throw InputError("max_iterations must be at least 1, got 0");
}

}  // namespace

Fit fit(const Inputs& x, const View& y, const Model& model, const Options& options,
        const Adjustments& adjustments) {
  ParallelFor runner(options.execution);
  Rows rows = Rows::of(x, y, options);
  auto state = std::make_shared<FitState>(FitSpec::of(rows, model, options), Solved{});
  rows.read_in(state->units);
  Adjusted& adjusted = state->adjusted;
  adjusted = {.points = adjustments.through ? adjustments.through->y.size() : 0,
              .ridge = adjustments.ridge,
              .robust = adjustments.robust};
  const std::size_t terms = model.terms(rows.x.size());
  check_bounds(adjustments.bounds, terms);
  if (!adjustments.bounds.empty() && adjustments.choose_ridge)
    throw InputError("bounds and ridge='loo' cannot be combined");
  if (!std::isfinite(adjusted.ridge) || adjusted.ridge < 0 || adjusted.ridge > 1e200)
    throw InputError(text("ridge must be from 0 to 1e200, got ", adjusted.ridge));
  if (adjusted.robust != Robust::kNo) check_robust(adjustments, rows);
  const bool is_restrained =
      adjusted.points > 0 || !adjustments.bounds.empty() || adjustments.has_ridge();
  if (is_restrained && options.method == Method::kSums)
    throw InputError(
        "method 'sums' cannot be combined with through, bounds or ridge; use 'auto' or 'qr'");
  if (is_restrained && terms > kMaxRestrainedTerms) {
    throw InputError(text("through, bounds and ridge take up to ", kMaxRestrainedTerms,
                          " terms, but the model has ", terms));
  }

  const auto solve_rows = [&](Rows& weighted) {
    ConstrainedSolver solver(weighted, *state, adjustments, options.method, runner);
    Solved solved = solve_within(adjustments.bounds, solver, adjusted, runner);
    adjusted.ridge = solver.ridge();
    return solved;
  };
  if (adjusted.robust == Robust::kNo) {
    static_cast<Solved&>(*state) = solve_rows(rows);
  } else {
    fit_robustly(*state, rows, adjustments, solve_rows, runner);
  }
  if (adjusted.ridge > 0 || adjusted.active_bounds > 0) adjusted.has_standard_errors = false;
  return Fit(std::move(state));
}

const Adjusted& Fit::adjusted() const noexcept { return state_->adjusted; }

}  // namespace leastwise
