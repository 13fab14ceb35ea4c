// Checks the adjustments, and sends the rows to the solver that they need.
#include <algorithm>
#include <cmath>

#include "adjusted/choose_ridge.hpp"
#include "adjusted/robust.hpp"
#include "leastwise/errors.hpp"
#include "text.hpp"

namespace leastwise {
namespace {

using namespace detail;

void check_fixed(std::span<const FixedCoefficient> fixed, std::size_t terms) {
  std::vector<bool> seen(terms);
  for (const FixedCoefficient& coefficient : fixed) {
    const std::size_t term = coefficient.term;
    if (term >= terms) throw InputError(text("there is no coefficient ", term, " among ", terms));
    if (seen[term]) throw InputError(text("coefficient ", term, " is fixed twice"));
    if (!std::isfinite(coefficient.value))
      throw InputError(text("coefficient ", term, " cannot be fixed at ", coefficient.value));
    seen[term] = true;
  }
}

void check_robust(const Adjustments& adjustments, const Rows& rows) {
  if (adjustments.ridge > 0 || adjustments.choose_ridge)
    throw InputError("robust and ridge cannot be combined");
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
  TaskRunner runner(options.execution);
  Rows rows = Rows::of(x, y, options);
  auto state = std::make_shared<FitState>(Problem::of(rows, model, options), Solved{});
  rows.read_in(state->units);
  Adjusted& adjusted = state->adjusted;
  adjusted = {.points = adjustments.through ? adjustments.through->y.size() : 0,
              .fixed = adjustments.fixed.size(),
              .active_bounds = static_cast<std::size_t>(
                  std::ranges::count(adjustments.fixed, true, &FixedCoefficient::is_bound)),
              .ridge = adjustments.ridge,
              .robust = adjustments.robust};
  const std::size_t terms = model.terms(rows.x.size());
  check_fixed(adjustments.fixed, terms);
  if (!std::isfinite(adjusted.ridge) || adjusted.ridge < 0 || adjusted.ridge > 1e200)
    throw InputError(text("ridge must be from 0 to 1e200, got ", adjusted.ridge));
  if (adjusted.robust != Robust::kNo) check_robust(adjustments, rows);
  const bool is_restrained =
      adjusted.points + adjusted.fixed > 0 || adjusted.ridge > 0 || adjustments.choose_ridge;
  if (is_restrained && options.method == Method::kSums)
    throw InputError(
        "method 'sums' cannot be combined with through, bounds or ridge; use 'auto' or 'qr'");
  if (is_restrained && terms > kMaxRestrainedTerms) {
    throw InputError(text("through, bounds and ridge take up to ", kMaxRestrainedTerms,
                          " terms, but the model has ", terms));
  }

  const auto solve_rows = [&](Rows& weighted) {
    if (!is_restrained) return solve(weighted, model, options.method, Purpose::kFit, runner);
    const Restrained restrained = Restrained::of(weighted, *state, adjustments, runner);
    if (adjustments.choose_ridge) adjusted.ridge = choose_ridge(restrained, weighted, runner);
    return restrained.solve(weighted, adjusted.ridge, runner);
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

std::vector<double> Fit::pulls() const {
  const Solution& solution = state_->solution;
  std::vector<double> pulls(solution.terms());
  for (const Pin& pin : solution.pins) pulls[solution.basis->user_position(pin.term)] = pin.pull;
  return pulls;
}

}  // namespace leastwise
