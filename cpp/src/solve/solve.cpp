#include "solve/solve.hpp"

#include <utility>

#include "model/terms.hpp"
#include "solve/input_errors.hpp"
#include "solve/rank.hpp"
#include "summaries/modular_rank.hpp"

namespace leastwise::detail {
namespace {

Solution first_solution(Source& source, Method method, Purpose purpose) {
  const Job job{source.model, source.inputs, method, purpose};
  if (const GramSystem* const system = source.normal_equations(job)) {
    Solution solution = system->solve();
    if (is_well_conditioned(solution) &&
        (purpose == Purpose::kFit || solution.condition <= kMaxConditionForScores))
      return solution;
    // A stream's power sums have nothing better to turn to.
    if (method == Method::kSums ||
        (source.rows() == nullptr && for_streamed_power_sums(job) != nullptr)) {
      source.check_counts();
      return solution;
    }
  }
  Factored factored = source.factor(purpose);
  if (as_univariate_polynomial(source.model, source.inputs) == nullptr) {
    check_rank(factored.solution, factored.triangle,
               [&] { return source.model.names(input_names(source.input_names, source.inputs)); });
  }
  return std::move(factored.solution);
}

// Refinement drops the terms that an exact fit seems not to need. On clustered data their true
// coefficients can still be large, so the bounds count them unless the fit is proved exact.
void justify_zeroed_terms(Source& source, const Solution& solution, UserCoefficients& found) {
  Solution cautious = solution;
  cautious.zeroed_terms = 0;
  cautious.fits_exactly = false;
  cautious.curve_error *= static_cast<double>(1 + solution.zeroed_terms);
  const double error = user_coefficients(cautious).normwise_error;
  if (error <= 2 * found.normwise_error) return;
  std::vector<Monomial> kept =
      monomials(std::get<Polynomial>(source.model.parts()[0]), source.inputs);
  kept.resize(solution.live_terms());
  if (!lies_in_span(*source.rows(), kept, source.runner)) found.normwise_error = error;
}

}  // namespace

Solved solve(Source& source, Method method, Purpose purpose) {
  Solution solution = first_solution(source, method, purpose);
  UserCoefficients coefficients;
  if (purpose == Purpose::kFit || solution.method != Method::kSums || !solution.rss.is_accurate())
    coefficients = refine(source.residuals(), solution);
  if (purpose == Purpose::kScores) {
    solution.restore_offset();
    return {std::move(solution), {}};
  }
  if (solution.zeroed_terms > 0) justify_zeroed_terms(source, solution, coefficients);
  return conclude(source.model, std::move(solution), std::move(coefficients));
}

Solved conclude(const Model& model, Solution solution) {
  UserCoefficients coefficients = user_coefficients(solution);
  return conclude(model, std::move(solution), std::move(coefficients));
}

Solved conclude(const Model& model, Solution solution, UserCoefficients coefficients) {
  add_input_errors(model, solution, coefficients);
  solution.restore_offset();
  return {std::move(solution), std::move(coefficients)};
}

}  // namespace leastwise::detail
