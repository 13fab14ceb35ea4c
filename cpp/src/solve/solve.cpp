#include "solve/solve.hpp"

#include <optional>
#include <utility>

#include "data/user_functions.hpp"
#include "leastwise/errors.hpp"
#include "model/terms.hpp"
#include "solve/choose_basis.hpp"
#include "solve/from_gram.hpp"
#include "solve/from_power_sums.hpp"
#include "solve/from_qr.hpp"
#include "solve/rank.hpp"
#include "solve/refine.hpp"
#include "support/format.hpp"

namespace leastwise::detail {
namespace {

// Leverages are computed in float64, and so lose as many digits as the basis' condition has.
constexpr double kMaxConditionForScores = 1e5;
// Other models than planes often fail, and with fewer rows than this there is little to gain.
constexpr std::size_t kLeastRowsForGram = 4096;

Solved finish(const Rows& rows, Solution&& solution, Purpose purpose, ParallelFor& runner) {
  if (rows.units->y.origin != 0) solution.y_origin = rows.units->y_origin();
  const bool curve_suffices =
      purpose == Purpose::kScores && solution.method == Method::kSums && solution.rss.is_accurate();
  UserCoefficients coefficients =
      curve_suffices ? UserCoefficients{} : refine(rows, solution, runner);
  solution.restore_offset();
  return {std::move(solution), std::move(coefficients)};
}

}  // namespace

const Polynomial* for_sums(const Polynomial* curve, Method method) {
  if (method == Method::kSums) {
    if (curve == nullptr) {
      throw InputError("method 'sums' fits only a polynomial in one variable; use 'auto' or 'qr'");
    }
    if (curve->degree() > kMaxSumsDegree) {
      throw InputError(text("method 'sums' holds degrees up to ", kMaxSumsDegree, ", got ",
                            curve->degree(), "; use 'auto' or 'qr'"));
    }
    return curve;
  }
  const bool promising =
      method == Method::kAuto && curve != nullptr && curve->degree() <= kMaxAutoSumsDegree;
  return promising ? curve : nullptr;
}

bool prefers_gram(const Rows& rows, const Model& model, std::size_t worth, Method method) {
  return method == Method::kAuto && as_univariate_polynomial(model, rows.x.size()) == nullptr &&
         !has_spline(model) && GramSummary::is_preferred(worth, model.terms(rows.x.size()));
}

PowerSums scan(Rows& rows, const Polynomial* summed, ParallelFor& runner) {
  rows.all_usable = false;
  PowerSums sums = PowerSums::of(rows, summed == nullptr ? 0 : summed->degree(), runner);
  rows.note_usable(sums.rows());
  return sums;
}

Solution intercept_only_fit(const Rows& rows, const PowerSums& sums, ParallelFor& runner) {
  Solution mean = solve_sums(sums, Polynomial(0));
  if (!mean.centered_tss.is_accurate()) {
    refine(rows, mean, runner);
    mean.centered_tss = mean.rss;
  }
  return mean;
}

std::optional<Solved> solve_by_sums_alone(const Rows& rows, const PowerSums& sums,
                                          const Model& model) {
  const Polynomial* const curve = as_univariate_polynomial(model, rows.x.size());
  if (curve == nullptr || curve->degree() > sums.degree()) return std::nullopt;
  Solution solution = solve_sums(sums.truncated(curve->degree()), *curve, rows.axis(0));
  if (solution.orthogonality_loss > kMaxOrthogonalityLoss || !solution.centered_tss.is_accurate())
    return std::nullopt;
  solution.y_origin = rows.units->y_origin();
  UserCoefficients coefficients = user_coefficients(solution);
  if (!needs_no_pass(rows, solution, coefficients)) return std::nullopt;
  solution.restore_offset();
  return Solved{std::move(solution), std::move(coefficients)};
}

Solved solve(Rows& rows, const Model& model, Method method, Purpose purpose, ParallelFor& runner,
             std::optional<PowerSums>* first_pass) {
  const std::size_t terms = model.terms(rows.x.size());
  const Polynomial* const curve = as_univariate_polynomial(model, rows.x.size());
  const Polynomial* const summed = for_sums(curve, method);
  const PowerSums sums = scan(rows, summed, runner);
  if (first_pass != nullptr) *first_pass = sums;

  if (summed != nullptr && sums.rows() >= terms) {
    Solution solution = solve_sums(sums, *summed, rows.axis(0));
    const bool holds = solution.orthogonality_loss <= kMaxOrthogonalityLoss &&
                       (purpose == Purpose::kFit || solution.condition <= kMaxConditionForScores);
    if (holds || method == Method::kSums) {
      if (!holds) choose_basis(rows, model, sums, runner);  // throws on too few distinct x
      if (!solution.centered_tss.is_accurate())
        solution.centered_tss = intercept_only_fit(rows, sums, runner).centered_tss;
      return finish(rows, std::move(solution), purpose, runner);
    }
  }

  if (curve == nullptr && sums.rows() < terms) throw_too_few_rows(sums.rows(), terms);
  const bool tries_products = purpose == Purpose::kFit &&
                              prefers_gram(rows, model, sums.rows(), method) &&
                              (is_linear(model) || sums.rows() >= kLeastRowsForGram);
  std::shared_ptr<const Basis> basis = tries_products
                                           ? centred_powers(rows, model, sums.box(), true)
                                           : choose_basis(rows, model, sums, runner);
  const TabulatedRows tabulated(rows, basis->functions(), runner);
  const Solution mean = intercept_only_fit(rows, sums, runner);
  if (tries_products) {
    if (std::optional<Solution> solution = solve_gram(tabulated.rows, basis, mean, runner))
      return finish(tabulated.rows, std::move(*solution), purpose, runner);
    basis = choose_basis(rows, model, sums, runner);
  }
  const QrOptions options{.has_given_terms = !basis->functions().empty(),
                          .seek_constant = curve == nullptr};
  Factored factored = solve_qr(tabulated.rows, basis, mean, options, runner);
  if (curve == nullptr) {
    check_rank(factored.solution, factored.triangle,
               [&] { return model.names(input_names(rows.input_names, rows.x.size())); });
  }
  return finish(tabulated.rows, std::move(factored.solution), purpose, runner);
}

}  // namespace leastwise::detail
