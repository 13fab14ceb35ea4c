#include "smoothing/fit_smooth.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "leastwise/errors.hpp"
#include "model/terms.hpp"
#include "smoothing/held_out_strength.hpp"
#include "smoothing/penalized_solution.hpp"
#include "smoothing/reml.hpp"
#include "smoothing/smoothing_spline.hpp"
#include "solve/choose_basis.hpp"
#include "solve/row_source.hpp"
#include "summaries/gram_reducer.hpp"
#include "support/format.hpp"

namespace leastwise::detail {
namespace {

// Beyond this a penalty leaves nothing of what it acts on, and its products could overflow.
constexpr double kGreatestStrength = 1e150;

// Of the terms and y.
Gram joined_cells(const GramSystem& summary) {
  const Layout layout = summary.cell_layout();
  Gram whole(layout.terms() + 1);
  for (std::size_t cell = 0; cell < summary.cells.size(); ++cell) {
    const Gram& own = summary.cells[cell];
    const auto local = [&](std::size_t j) { return j < layout.local_terms ? j : summary.y(); };
    const auto term = [&](std::size_t j) {
      return j < layout.local_terms ? layout.term(cell, j) : layout.terms();
    };
    for (std::size_t j = 0; j <= layout.local_terms; ++j) {
      for (std::size_t i = 0; i <= j; ++i)
        whole.at(term(i), term(j)) = whole.at(term(i), term(j)) + own.at(local(i), local(j));
      whole.norms[term(j)] = std::hypot(whole.norms[term(j)], own.norms[local(j)]);
    }
    whole.error = std::max(whole.error, own.error) + 4 * kDdRoundoff;
  }
  return whole;
}

std::vector<std::optional<double>> given_strengths(const PenalizedSystem& system,
                                                   std::span<const double> held) {
  std::vector<std::optional<double>> given;
  for (const Roughness& penalty : system.penalties().all) {
    if (!std::isnormal(penalty.unit))
      throw InputError(
          "the range of a smooth's x is too large or too small for its strength; rescale it");
    const std::optional<double> lam = held.empty() ? penalty.lam : held[given.size()];
    given.push_back(lam ? std::optional(std::min(*lam / penalty.unit, kGreatestStrength)) : lam);
  }
  return given;
}

void check_sizes(const Gram& gram) {
  for (std::size_t j = 0; j + 1 < gram.size(); ++j) {
    if (!(gram.at(j, j).hi < 0x1p400))
      throw InputError("some term's values are too large for a fit with a Smooth; rescale it");
  }
}

}  // namespace

void check_smooths(const Model& model, const Adjustments& adjustments, const Options& options) {
  if (!has_smooth(model)) return;
  if (adjustments.points() > 0 || !adjustments.bounds.empty() || adjustments.has_ridge() ||
      adjustments.cov_y || options.sigma_x || options.method != Method::kAuto)
    throw InputError(
        "a Smooth cannot be combined with through, bounds, ridge, cov_y, sigma_x or method; use a "
        "Spline for those");
  if (as_exact_smooth(model) && (options.clusters || adjustments.cov_type != CovType::kClassical))
    throw InputError("cov_type, cluster and groups need a Smooth with knots, such as Smooth(20)");
}

Solved fit_smooths(Rows rows, const Model& model, std::span<const double> held,
                   ParallelFor& runner) {
  rows.all_usable = false;
  const PowerSums first_pass = PowerSums::of(rows, 0, runner);
  rows.note_usable(first_pass.rows());
  const ColumnStats stats = accurate_stats(rows, first_pass, runner);
  if (const std::optional<ExactSmooth> exact = as_exact_smooth(model))
    return fit_smoothing_spline(rows, stats, exact->input, held.empty() ? exact->lam : held[0],
                                runner);

  Solution unsolved(stats, centred_powers(rows, model, first_pass.box()));
  const auto& basis = dynamic_cast<const CompositeBasis&>(*unsolved.basis);
  unsolved.y_offset = basis.constant() ? unsolved.y_centre : 0;
  const ScaledColumn y = unsolved.target(nullptr);
  const SparseDesign design(basis, *rows.units);
  const Gram gram =
      skips_zeros()
          ? design.gram(rows, y, unsolved.w_exponent, runner)
          : joined_cells(
                {unsolved,
                 GramReducer::of(rows, basis, y, unsolved.w_exponent, false, runner).cells});
  check_sizes(gram);
  PenalizedSystem system(model, *rows.units, rows.input_names, unsolved, gram, gram);
  std::vector<std::optional<double>> given = given_strengths(system, held);
  if (given.size() == 1 && !given[0] && rows.relay == nullptr)
    given[0] = strength_by_leave_one_out(system, design, rows, unsolved, runner);
  Solution solution = penalized_solution(
      system, strengths_by_reml(system, given, static_cast<double>(stats.rows), runner),
      std::move(unsolved), gram, rows.input_names);
  if (!solution.rss.is_accurate()) {
    const Residuals found = RowResiduals(rows, runner).at(solution);
    solution.rss = {found.squares,
                    found.squares_error + solution.curve_error * (2 * std::sqrt(found.squares.hi) +
                                                                  solution.curve_error)};
  }
  return conclude(model, std::move(solution));
}

Solution penalized_fit(const GramSystem& summary, const FitSpec& spec, ParallelFor& runner,
                       const Gram* whole) {
  const Gram gram = joined_cells(summary);
  check_sizes(gram);
  const Solution& unsolved = summary.unsolved;
  PenalizedSystem system(spec.model, spec.units, spec.input_names, unsolved, gram,
                         whole == nullptr ? gram : *whole);
  const double rows = static_cast<double>(unsolved.rows) + unsolved.spared_dof;
  return penalized_solution(system,
                            strengths_by_reml(system, given_strengths(system, {}), rows, runner),
                            unsolved, gram, spec.input_names);
}

}  // namespace leastwise::detail
