#include "leastwise/effects.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "bases/composite_basis.hpp"
#include "bases/design_tiles.hpp"
#include "fit/exact_spline.hpp"
#include "fit/fit_state.hpp"
#include "leastwise/errors.hpp"
#include "model/smooths.hpp"
#include "model/terms.hpp"
#include "support/format.hpp"
#include "support/matrix.hpp"

namespace leastwise {
namespace {

using namespace detail;

// Of each internal term.
std::vector<std::vector<std::size_t>> inputs_of_terms(const Solution& solution) {
  if (!solution.smoothing || solution.posterior() != nullptr)
    throw InputError("partial effects are those of a model that has a Smooth with knots");
  const auto& basis = dynamic_cast<const CompositeBasis&>(*solution.basis);
  std::vector<std::vector<std::size_t>> all;
  for (const Term& term : basis.internal_terms()) {
    std::set<std::size_t> inputs;
    for (const Factor& factor : term) {
      const Family* const family = factor.is_power ? nullptr : &basis.families()[factor.source];
      const auto* const function =
          family == nullptr ? nullptr : std::get_if<Function>(&family->part);
      if (function != nullptr)
        inputs.insert(function->columns().begin(), function->columns().end());
      if (function == nullptr) inputs.insert(family == nullptr ? factor.source : family->input);
    }
    all.emplace_back(inputs.begin(), inputs.end());
  }
  return all;
}

}  // namespace

std::vector<SmoothTerm> Fit::smooths() const {
  const Solution& solution = state_->solution;
  if (!solution.smoothing) return {};
  const std::vector<std::string> inputs = input_names(state_->input_names, state_->inputs);
  const Expansion expansion = expand(model(), inputs.size());
  std::vector<SmoothTerm> found;
  auto lam = solution.smoothing->lam.begin();
  for (SmoothBlock& block : smooth_blocks(expansion)) {
    if (solution.posterior() != nullptr) block.terms.clear();
    for (const std::size_t unfitted : unfitted_terms(model())) {
      for (std::size_t& term : block.terms) term += term >= unfitted ? 1 : 0;
    }
    const auto first = std::exchange(lam, lam + std::ssize(block.margins));
    found.push_back({block.name(expansion, inputs),
                     solution.smoothing->edf[found.size()],
                     {first, lam},
                     block.terms});
  }
  return found;
}

std::vector<std::vector<std::size_t>> effect_inputs(const Fit& fit) {
  const Solution& solution = fit.state().solution;
  const std::vector<std::vector<std::size_t>> internal = inputs_of_terms(solution);
  std::vector<std::vector<std::size_t>> in_order(internal.size());
  for (std::size_t j = 0; j < internal.size(); ++j)
    in_order[solution.basis->user_position(j)] = internal[j];
  std::vector<std::vector<std::size_t>> found;
  for (const std::vector<std::size_t>& inputs : in_order) {
    if (!inputs.empty() && std::ranges::find(found, inputs) == found.end()) found.push_back(inputs);
  }
  return found;
}

void partial_effect(const Fit& fit, std::span<const std::size_t> inputs, const Inputs& x,
                    std::span<double> values, std::span<double> errors,
                    const Execution& execution) {
  const FitState& state = fit.state();
  const Solution& solution = state.solution;
  const Rows points = state.adapt(Rows::of_points(x));
  check_output_size(points, values.size());
  if (!errors.empty()) check_output_size(points, errors.size());
  const std::vector<std::vector<std::size_t>> taken = inputs_of_terms(solution);
  std::vector<bool> is_own(taken.size());
  std::vector<double> centre(taken.size());
  std::vector<DoubleDouble> coef(taken.size());
  DoubleDouble mean{};
  for (std::size_t j = 0; j < taken.size(); ++j) {
    is_own[j] = std::ranges::is_permutation(taken[j], inputs);
    if (!is_own[j]) continue;
    centre[j] = -solution.smoothing->means[j];
    coef[j] = solution.coef[j];
    mean = mean + coef[j] * solution.smoothing->means[j];
  }
  std::ranges::fill(values, kNan);
  std::ranges::fill(errors, kNan);
  const double noise = times_power_of_two(state.deviation().value, state.deviation().exponent);
  ParallelFor runner(execution);
  for_each_tile(points, runner, *solution.basis, 0, [&](std::size_t capacity) {
    return [&, sums = AlignedBuffer(capacity, 1)](const Tile& tile) {
      kernel().residuals(tile.design, coef.data(), {}, {sums.column(0), nullptr, 0});
      for (std::size_t i = 0; i < tile.design.rows; ++i) {
        values[tile.source_row(i)] =
            times_power_of_two(-sums.column(0)[i] - mean.hi, solution.y_exponent);
        if (errors.empty()) continue;
        std::vector<double> row = centre;
        for (const DesignColumn& term : std::span(tile.design.columns, tile.design.terms))
          row[term.index] += is_own[term.index] ? Tile::value(term, i).hi : 0;
        row = state.for_errors().inverse_r.transposed_times(row);
        errors[tile.source_row(i)] = noise * std::sqrt(dot_product(row, row));
      }
    };
  });
}

}  // namespace leastwise
