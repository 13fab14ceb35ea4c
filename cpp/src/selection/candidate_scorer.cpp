#include "selection/candidate_scorer.hpp"

#include <algorithm>
#include <cmath>

#include "bases/dense_basis.hpp"
#include "estimators/absorb.hpp"
#include "leastwise/errors.hpp"
#include "model/smooths.hpp"
#include "model/terms.hpp"
#include "smoothing/fit_smooth.hpp"

namespace leastwise::detail {
namespace {

class FoldReducer final : public TileReducer {
 public:
  FoldReducer(const CandidateScorer& scorer, const NestedModels& family, std::size_t capacity)
      : error_sums(family.candidates.size()), residuals_(scorer, family, capacity) {}

  void add(const Tile& tile) override {
    residuals_.compute(tile);
    for (std::size_t candidate = 0; candidate < error_sums.size(); ++candidate) {
      const double* const errors = residuals_.column(candidate);
      ErrorSums sums;
      for (std::size_t i = 0; i < tile.design.rows; ++i) sums.add(tile.weight(i), errors[i]);
      error_sums[candidate].merge(sums);
    }
  }

  void merge(const FoldReducer& other) {
    for (std::size_t k = 0; k < error_sums.size(); ++k) error_sums[k].merge(other.error_sums[k]);
  }

  void serialize(Archive& archive) { archive(std::span(error_sums)); }

  std::vector<ErrorSums> error_sums;

 private:
  CandidateResiduals residuals_;
};

}  // namespace

CandidateScorer::CandidateScorer(const Inputs& x, const View& y, std::span<const Model> candidates,
                                 const Options& options, const Adjustments& adjustments)
    : rows_(Rows::of(x, y, options)),
      options_(options),
      adjustments_(adjustments),
      runner_(options.execution),
      is_infeasible_(candidates.size()),
      error_sums_(candidates.size()),
      rss_(candidates.size(), kInfinity),
      ridges_(candidates.size()),
      lams_(candidates.size()) {
  if (!adjustments.bounds.empty()) {
    throw InputError(
        "bounds cannot be combined with a choice of model: the leave-one-out formula does not "
        "hold when a bound may become active");
  }
  if (adjustments.robust != Robust::kNo) throw InputError("robust fits cannot be scored");
  if (adjustments.cov_y || options.sigma_x)
    throw InputError("fits with cov_y or sigma_x cannot be scored; compare their chi2");
  for (const Model& model : candidates) {
    if (absorbed_in(model) != nullptr) check_absorbed(adjustments, options);
    check_smooths(model, adjustments, options);
    candidates_.push_back(bound_to(model, options.input_names));
    terms_.push_back(model.terms(rows_.x.size()));
    parameters_.push_back(static_cast<double>(terms_.back()));
    check_adjustments(adjustments, terms_.back(), options.method);
  }
  units_ = choose_units(rows_, candidates, options);
  rows_.read_in(units_);
}

void CandidateScorer::train_to_hold_out(const Visit& visit) {
  if (std::ranges::any_of(candidates_, absorbed_in))
    throw InputError(
        "held-out rows would need absorbed effects of their own; choose by 'bic' or 'aicc', or fit "
        "the effects as categories");
  train(visit);
}

void CandidateScorer::train(const Visit& visit) {
  for_each_family(std::nullopt, feasible(), [&](const NestedModels& family) {
    whole_ = family.solution;
    for (const std::size_t i : family.candidates) {
      parameters_[i] -= family.solution.spared_dof;
      rss_[i] = family.solution.rss.value.hi;
      for (const double effect : std::span(family.effects).subspan(terms_[i]))
        rss_[i] += effect * effect;
    }
    if (visit) visit(family);
  });
}

Solution CandidateScorer::fit(std::size_t candidate, const std::optional<Subset>& subset) {
  const Rows rows = subset ? rows_.restricted_to(*subset) : rows_;
  const Purpose purpose = purpose_of(adjustments_);
  if (absorbed_in(model(candidate)) != nullptr) {
    FitState state(FitSpec::of(rows, model(candidate), options_, units_), {});
    fit_absorbed(state, rows, runner_);
    return std::move(state.solution);
  }
  if (has_smooth(model(candidate))) {
    Solution solution = fit_smooths(rows, model(candidate), lams_[candidate], runner_).solution;
    if (!subset) lams_[candidate] = solution.smoothing->lam;
    return solution;
  }
  if (purpose == Purpose::kFit) {
    RowSource source(rows, model(candidate), runner_);
    return solve(source, options_.method, Purpose::kScores).solution;
  }
  if (purpose == Purpose::kRidge) {
    if (subset) return ridges_[candidate]->solver.solve_subset(*subset);
    ridges_[candidate] =
        std::make_unique<Adjusting>(*this, rows, model(candidate), options_.method);
    return ridges_[candidate]->solver.solve().solution;
  }
  Solution solution =
      Adjusting(*this, rows, model(candidate), options_.method).solver.solve().solution;
  if (solution.method == Method::kQr || solution.estimated_condition() <= kMaxConditionForScores)
    return solution;
  return Adjusting(*this, rows, model(candidate), Method::kQr).solver.solve().solution;
}

void CandidateScorer::for_each_family(const std::optional<Subset>& subset,
                                      std::vector<std::size_t> chosen, const Visit& visit) {
  // Under constraints or a penalty, no fit is a leading part of another.
  const bool may_nest = purpose_of(adjustments_) == Purpose::kFit;
  std::ranges::stable_sort(chosen, {}, [&](std::size_t i) { return terms_[i]; });
  while (!chosen.empty()) {
    const std::size_t largest = chosen.back();
    // Removes and returns the largest, and the candidates that lead it and pass the test.
    const auto take = [&](const auto& test) {
      std::vector<std::size_t> taken;
      std::erase_if(chosen, [&](std::size_t i) {
        const bool belongs =
            i == largest ||
            (may_nest && leads(model(i), model(largest), rows_.x.size()) && test(terms_[i]));
        if (belongs) taken.push_back(i);
        return belongs;
      });
      return taken;
    };
    NestedModels family;
    try {
      family.solution = fit(largest, subset);
    } catch (const RankError& error) {
      const auto is_too_long = [&](std::size_t terms) { return terms > error.independent_terms(); };
      for (const std::size_t i : take(is_too_long)) mark_infeasible(i);
      continue;
    } catch (const ImpossibleConstraints&) {
      mark_infeasible(largest);
      chosen.pop_back();
      continue;
    }
    family.effects = may_nest && !family.solution.smoothing
                         ? family.solution.inverse_r.effects(family.solution.coef)
                         : std::vector<double>(terms_[largest]);
    family.candidates =
        take([&](std::size_t terms) { return family.solution.basis->nests_at(terms); });
    visit(family);
  }
}

void CandidateScorer::hold_out(const Subset& tested, std::vector<std::size_t> chosen) {
  runner_.check_cancelled();
  for_each_family(tested.complement(), std::move(chosen), [&](const NestedModels& family) {
    const Basis& basis = *family.solution.basis;
    const FoldReducer found = reduce_tiles(
        rows_.restricted_to(tested), runner_, basis, TilePlan::precise(basis, whole_.w_exponent),
        [&](std::size_t capacity) { return FoldReducer(*this, family, capacity); });
    for (std::size_t k = 0; k < family.candidates.size(); ++k)
      error_sums_[family.candidates[k]].merge(found.error_sums[k]);
  });
}

std::vector<std::size_t> CandidateScorer::feasible() const {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < is_infeasible_.size(); ++i) {
    if (!is_infeasible_[i]) found.push_back(i);
  }
  return found;
}

Scores CandidateScorer::scores() const {
  const auto root_mean = [&](double squares, double weight) {
    const double root = times_power_of_two(std::sqrt(squares / weight), whole_.y_exponent);
    return std::isnan(root) ? kInfinity : root;
  };
  Scores scores;
  scores.rows = whole_.rows;
  scores.parameters = parameters_;
  scores.resolution = 8 * kRoundoff * root_mean(whole_.y_squares.hi, whole_.total_weight);
  for (std::size_t i = 0; i < error_sums_.size(); ++i) {
    const ErrorSums& sums = error_sums_[i];
    const double error = is_infeasible_[i] ? kInfinity : root_mean(sums.squares, sums.total_weight);
    // The relative variance of the mean of w·e², of which the root has a quarter.
    const double variance =
        (sums.fourths / sums.squares / sums.squares * sums.rows - 1) / (sums.rows - 1);
    scores.held_out.push_back(error);
    scores.standard_errors.push_back(variance > 0 ? error * std::sqrt(variance) / 2 : 0);
    scores.training.push_back(root_mean(rss_[i], whole_.total_weight));
  }
  return scores;
}

Solution without_cells(Solution solution) {
  if (solution.basis->layout().band == 0) return solution;
  InverseR square(solution.terms(), false);
  for (std::size_t j = 0; j < solution.terms(); ++j) {
    for (std::size_t i = 0; i <= j; ++i)
      square.storage().hi[j * solution.terms() + i] = solution.inverse_r.at(j, i).hi;
  }
  solution.inverse_r = std::move(square);
  solution.basis = std::make_shared<DenseBasis>(solution.basis);
  return solution;
}

CandidateResiduals::CandidateResiduals(const CandidateScorer& scorer, const NestedModels& family,
                                       std::size_t capacity)
    : solution_(family.solution),
      scale_(power_of_two(solution_.y_exponent - scorer.whole().y_exponent)),
      residuals_(capacity, family.candidates.size()) {
  for (const std::size_t i : family.candidates) {
    coef_.push_back(solution_.leading_coefficients(scorer.terms(i)));
  }
}

void CandidateResiduals::compute(const Tile& tile) {
  for (std::size_t candidate = 0; candidate < coef_.size(); ++candidate) {
    Design design = tile.design;
    design.terms -= solution_.terms() - coef_[candidate].size();
    double* const out = residuals_.column(candidate);
    kernel().residuals(design, coef_[candidate].data(), solution_.target(tile.y),
                       {out, nullptr, 0});
    for (std::size_t i = 0; scale_ != 1 && i < design.rows; ++i) out[i] *= scale_;
  }
}

}  // namespace leastwise::detail
