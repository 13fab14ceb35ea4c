// How much each row matters to a fit (Belsley, Kuh and Welsch, 1980).
#include <algorithm>
#include <cmath>

#include "fit/fit_state.hpp"
#include "leastwise/errors.hpp"
#include "model/terms.hpp"
#include "predict/leverage.hpp"
#include "predict/loo_refit.hpp"
#include "summaries/power_sums.hpp"
#include "support/format.hpp"

namespace leastwise {
namespace {

using namespace detail;

// With less of the residual sum of squares left by its removal, a row is really refitted.
constexpr double kLeastShareLeft = 1e-4;

void check_same_rows(const Solution& solution, const Rows& rows, Weighting weighting,
                     ParallelFor& runner) {
  if (rows.weighting != weighting) {
    const char* const given = weighting == Weighting::kNone    ? "no weights"
                              : weighting == Weighting::kSigma ? "sigma"
                                                               : "weights";
    throw InputError(text("the fit was made with ", given, ", and diagnostics need the same"));
  }
  const std::size_t usable = PowerSums::of(rows, 0, runner).rows();
  if (usable != solution.rows) {
    throw InputError(text("diagnostics need the ", count_of(solution.rows, "row"),
                          " that were fitted, but got ", usable));
  }
}

}  // namespace

Diagnostics Fit::diagnostics(const Inputs& x, const View& y, const Options& options) const {
  if (adjusted().any()) {
    throw InputError(
        "diagnostics hold only for plain least squares, without constraints, ridge, robust "
        "weights, cov_y or sigma_x");
  }
  state_->require_listed_terms("diagnostics");
  const Solution& solution = state_->solution;
  Rows rows = state_->adapt(Rows::of(x, y, options));
  if (rows.relay != nullptr) throw InputError("diagnostics need all the rows in one place");
  rows.nan_policy = NanPolicy::kOmit;
  ParallelFor runner(options.execution);
  check_same_rows(solution, rows, weighting(), runner);

  const std::vector<double> missing(rows.size(), kNan);
  Diagnostics found{missing, missing, missing, missing, missing, missing, {}};
  std::vector<double>& weights = found.cooks_distance;  // until each is used
  for_each_tile(rows, runner, *solution.basis, solution.w_exponent, [&](std::size_t capacity) {
    return [&, values = OrthonormalValues(solution, capacity),
            space = AlignedBuffer(capacity, 1)](const Tile& tile) mutable {
      kernel().residuals(tile.design, solution.coef.data(), solution.target(tile.y),
                         {space.column(0), nullptr, 0});
      const double* const leverages = values.leverages(tile);
      for (std::size_t i = 0; i < tile.design.rows; ++i) {
        const std::size_t row = tile.source_row(i);
        weights[row] = tile.weight(i);
        found.residuals[row] = space.column(0)[i];
        found.leverage[row] = tile.weight(i) * leverages[i];
      }
    };
  });

  const bool noise_is_known = weighting() == Weighting::kSigma;
  const Deviation deviation = plain_deviation(solution, weighting());
  const double noise =
      times_power_of_two(deviation.value, deviation.exponent - solution.y_exponent);
  const double rss = solution.rss.value.hi;
  const double other_dof = residual_dof() - 1;
  const double y_scale = power_of_two(solution.y_exponent);
  std::optional<std::vector<std::size_t>> indicated;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const double weight = weights[row];
    if (std::isnan(weight)) continue;
    const double residual = found.residuals[row];
    Refit without{.error = 0, .one_minus_h = 1 - found.leverage[row], .rss = 0};
    without.error = residual / without.one_minus_h;
    without.rss = rss - weight * residual * without.error;
    const bool cancels =
        without.one_minus_h < kLeastOneMinusH ||
        (other_dof > 0 && solution.rss.is_accurate() && without.rss < kLeastShareLeft * rss);
    if (cancels && !solution.smoothing) {
      if (!indicated) indicated = rows_with_own_indicator(rows, solution, runner);
      std::optional<Refit> refit;
      if (!std::ranges::binary_search(*indicated, row)) {
        refit = refit_without(rows, row, model(), solution, runner);
        // Only for a polynomial in one variable, or for want of rows, is the rank decided exactly.
        if (!refit && dof() > 0 && as_univariate_polynomial(model(), inputs()) == nullptr)
          found.doubtful_rows.push_back(row);
      }
      without = refit.value_or(Refit{kNan, 0, kNan});
      found.leverage[row] = 1 - without.one_minus_h;
    }
    const double weighted = without.error * std::sqrt(weight * without.one_minus_h);
    const double others_noise = other_dof > 0 ? std::sqrt(without.rss / other_dof) : kNan;
    found.residuals[row] = residual * y_scale;
    found.held_out[row] = without.error * y_scale;
    found.standardized[row] = weighted / noise;
    found.studentized[row] = weighted / (noise_is_known ? noise : others_noise);
    found.cooks_distance[row] =
        weight * (without.error / noise) * (without.error / noise) * found.leverage[row] / edf();
  }
  return found;
}

}  // namespace leastwise
