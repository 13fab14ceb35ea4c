#include "engine.hpp"

#include <utility>

#include "leastwise/errors.hpp"
#include "leja.hpp"
#include "power_sums.hpp"
#include "qr_solver.hpp"
#include "refine.hpp"
#include "sums_solver.hpp"
#include "text.hpp"

namespace leastwise::detail {
namespace {

// Even the best-spread x loses too much to the sums above this degree.
constexpr std::size_t kMaxAutoSumsDegree = 20;
// Refinement mends the coefficients but not the covariance, which is as good as this.
constexpr double kMaxSumsDistortion = 1e-14;

// The fit of a constant, whose residual sum of squares is the spread of y.
Solution mean_of(const Rows& rows, const PowerSums& sums, TaskRunner& runner) {
  Solution mean = solve_sums(sums, Polynomial(0));
  if (!is_resolved(mean.spread)) {
    refine(rows, mean, runner);
    mean.spread = mean.rss;
  }
  return mean;
}

Solved finish(const Rows& rows, Solution&& solution, TaskRunner& runner) {
  UserCoefficients coefficients = refine(rows, solution, runner);
  solution.coef[0] = solution.coef[0] + pair(std::exchange(solution.y_offset, 0));
  return {std::move(solution), std::move(coefficients)};
}

}  // namespace

Solved solve(Rows rows, const Polynomial& model, Method method, TaskRunner& runner,
             double max_condition) {
  if (rows.x.size() != 1) throw InputError(text("x must have one column, got ", rows.x.size()));
  if (method == Method::kSums && model.degree() > kMaxSumsDegree) {
    throw InputError(text("method 'sums' holds degrees up to ", kMaxSumsDegree, ", got ",
                          model.degree(), "; use 'auto' or 'qr'"));
  }
  const bool try_sums =
      method == Method::kSums || (method == Method::kAuto && model.degree() <= kMaxAutoSumsDegree);
  const PowerSums sums = PowerSums::of(rows, try_sums ? model.degree() : 0, runner);
  rows.all_usable = sums.rows() == rows.size();
  if (try_sums && sums.rows() >= model.terms()) {
    Solution solution = solve_sums(sums, model);
    const bool holds =
        solution.distortion <= kMaxSumsDistortion && solution.condition <= max_condition;
    if (holds || method == Method::kSums) {
      if (!holds) leja_basis(rows, sums, model, runner);  // throws on too few distinct x
      if (!is_resolved(solution.spread)) solution.spread = mean_of(rows, sums, runner).spread;
      return finish(rows, std::move(solution), runner);
    }
  }
  auto basis = leja_basis(rows, sums, model, runner);
  return finish(rows, solve_qr(rows, std::move(basis), mean_of(rows, sums, runner), runner),
                runner);
}

}  // namespace leastwise::detail
