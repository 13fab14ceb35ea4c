// A Fit as bytes. It holds the internal form, so it evaluates as it did before it was saved.
#include "model/serialize.hpp"
#include "bases/assemble.hpp"
#include "bases/standardized_basis.hpp"
#include "fit/exact_spline.hpp"
#include "fit/fit_state.hpp"
#include "model/smooths.hpp"
#include "model/terms.hpp"
#include "support/envelope.hpp"

namespace leastwise {
namespace {

using namespace detail;

void serialize_basis(Archive& archive, FitState& state) {
  std::shared_ptr<const Basis>& basis = state.solution.basis;
  const auto* const standardized = dynamic_cast<const StandardizedBasis*>(basis.get());
  std::vector<Range> ranges =
      standardized == nullptr ? std::vector<Range>() : standardized->ranges();
  if (!archive.is_loading()) {
    std::vector<const NewtonBasis*> axes;
    basis->list_axes(axes);
    for (const NewtonBasis* axis : axes) archive.save(*axis);
    archive(ranges);
    return;
  }
  basis = assemble_basis(state.model, state.inputs, state.units, state.solution.box[0],
                         axes_from(archive, state.inputs, state.units));
  archive(ranges);
  if (ranges.empty()) return;
  archive.require(ranges.size() == basis->terms() && !has_smooth(state.model),
                  "the number of terms");
  basis = std::make_shared<StandardizedBasis>(basis, std::move(ranges));
}

// An exact spline's basis goes with it.
void serialize_smoothing(Archive& archive, FitState& state) {
  Solution& solution = state.solution;
  Smoothing smoothing = archive.is_loading() ? Smoothing{} : *solution.smoothing;
  archive(smoothing.lam, smoothing.edf, smoothing.means);
  const Expansion expansion = expand(state.model, state.inputs);
  const std::vector<SmoothBlock> blocks = smooth_blocks(expansion);
  std::size_t penalties = 0;
  for (const SmoothBlock& block : blocks) penalties += block.margins.size();
  const std::optional<ExactSmooth> exact = as_exact_smooth(state.model);
  archive.require(smoothing.lam.size() == penalties && smoothing.edf.size() == blocks.size() &&
                      smoothing.means.size() == (exact ? 0 : expansion.terms.size()),
                  "the smooths");
  exact ? serialize_spline(archive, exact->input, solution, smoothing)
        : serialize_basis(archive, state);
  if (archive.is_loading())
    solution.smoothing = std::make_shared<const Smoothing>(std::move(smoothing));
}

void serialize_adjustments(Archive& archive, FitState& state) {
  Solution& solution = state.solution;
  Adjusted& adjusted = state.adjusted;
  std::size_t whole_dof = 0;
  if (archive.version() >= 2) {
    archive(solution.spared_dof);
  } else {
    archive(whole_dof);
    solution.spared_dof = static_cast<double>(whole_dof);
  }
  archive(solution.pins, adjusted.points, adjusted.fixed, adjusted.active_bounds, adjusted.ridge);
  archive.choice(adjusted.robust, Robust::kHuber);
  archive(adjusted.downweighted, adjusted.has_standard_errors, state.robust_noise.scale,
          state.robust_noise.deviation);
  if (archive.version() >= 2) {
    archive(state.robust_noise.noise, adjusted.has_cov_y, adjusted.has_sigma_x,
            solution.least_weight, solution.x_sample, solution.log_weights);
    archive.choice(adjusted.cov_type, CovType::kCluster);
    archive(adjusted.lags, adjusted.clusters, adjusted.absorbed, state.effects);
  } else {
    state.robust_noise.noise = state.robust_noise.scale;
    if (state.weighting == Weighting::kNone) solution.least_weight = solution.mean_weight();
  }
  const std::size_t terms = solution.terms();
  archive.require(
      (solution.spared_dof >= -static_cast<double>(adjusted.absorbed) || solution.smoothing) &&
          solution.effective_parameters() >= 0 &&
          solution.effective_parameters() <= static_cast<double>(solution.rows),
      "the number of rows");
  for (const PinnedCoefficient& pin : solution.pins)
    archive.require(pin.term < terms, "a fixed coefficient");
}

void serialize(Archive& archive, FitState& state) {
  Solution& solution = state.solution;
  archive(static_cast<FitSpec&>(state), solution.rows, solution.omitted, solution.box,
          solution.y_exponent, solution.w_exponent, solution.total_weight, solution.y_squares,
          solution.centered_tss.value, solution.centered_tss.error);
  archive.require(solution.box.size() == state.inputs, "the number of inputs");
  (has_smooth(state.model) ? serialize_smoothing : serialize_basis)(archive, state);
  archive.choice(solution.method, Method::kFilter);
  archive(solution.spans_constant, solution.coef, solution.term_rms, solution.inverse_r,
          solution.rss.value, solution.rss.error, solution.curve_error, solution.output_rounding,
          state.coefficients.values, state.coefficients.normwise_error,
          state.coefficients.term_sizes);
  const std::size_t terms = solution.basis->terms();
  for (const std::size_t size : {solution.coef.size(), solution.term_rms.size(),
                                 solution.inverse_r.terms(), state.coefficients.values.size()}) {
    archive.require(size == terms, "the number of terms");
  }
  archive.require(solution.inverse_r.is_banded() == (solution.basis->layout().cells > 1), "a band");
  serialize_adjustments(archive, state);
  const Absorbed* const absorbed = absorbed_in(state.model);
  archive.require(
      std::ranges::equal(state.effects,
                         absorbed == nullptr ? std::vector<std::size_t>() : absorbed->levels, {},
                         &std::vector<double>::size),
      "the absorbed effects");
  if (archive.is_loading()) {
    solution.y_origin = state.units.y_origin();
    state.list_coefficients();
  }
  if (state.adjusted.cov_type == CovType::kClassical) return;
  if (archive.is_loading()) {
    state.sandwich = {solution};
    state.sandwich->solution.inverse_r = {};
  }
  InverseR& factor = state.sandwich->solution.inverse_r;
  archive(factor, state.sandwich->scale);
  archive.require(factor.terms() == terms && factor.is_banded() == solution.inverse_r.is_banded(),
                  "a covariance");
}

}  // namespace

std::string Fit::notes_in(std::string_view bytes) {
  std::string notes;
  unseal(bytes, Content::kFit, &notes);
  return notes;
}

std::string Fit::to_bytes(std::string_view notes) const {
  Archive archive = start_saving(Content::kFit, notes);
  save_model(archive, model());
  serialize(archive, const_cast<FitState&>(*state_));  // saving changes nothing
  return seal(std::move(archive));
}

Fit Fit::from_bytes(std::string_view bytes, const std::optional<Model>& model) {
  Archive archive = unseal(bytes, Content::kFit);
  auto state = std::make_shared<FitState>(FitSpec{.model = load_model(archive, model)}, Solved{});
  serialize(archive, *state);
  archive.require_end();
  return Fit(std::move(state));
}

}  // namespace leastwise
