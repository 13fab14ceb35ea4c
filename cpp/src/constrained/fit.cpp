// Checks the adjustments, and sends the rows to the solver that they need.
#include "constrained/bounds.hpp"
#include "constrained/robust.hpp"
#include "leastwise/errors.hpp"
#include "solve/row_source.hpp"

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
  check_adjustments(adjustments, model.terms(rows.x.size()), options.method);
  const auto solve_rows = [&](const Rows& weighted) {
    RowSource source(weighted, state->model, runner);
    return solve_adjusted(source, *state, adjustments, options.method, state->adjusted);
  };
  state->adjusted.robust = adjustments.robust;
  if (adjustments.robust == Robust::kNo) {
    static_cast<Solved&>(*state) = solve_rows(rows);
  } else {
    check_robust(adjustments, rows);
    fit_robustly(*state, rows, adjustments, solve_rows, runner);
  }
  return Fit(std::move(state));
}

const Adjusted& Fit::adjusted() const noexcept { return state_->adjusted; }

}  // namespace leastwise
