#include "selection/candidate_scorer.hpp"

#include <algorithm>
#include <cmath>

#include "fit/fit_state.hpp"
#include "leastwise/errors.hpp"
#include "model/terms.hpp"

namespace leastwise::detail {

// From here on, one pass takes longer than solving for every candidate.
constexpr std::size_t kManyRows = 10000;

CandidateScorer::CandidateScorer(const Inputs& x, const View& y, std::span<const Model> candidates,
                                 const Options& options)
    : rows_(Rows::of(x, y, options)),
      options_(options),
      runner_(options.execution),
      is_infeasible_(candidates.size()),
      error_sums_(candidates.size()),
      rss_(candidates.size(), kInfinity),
      fits_(candidates.size()) {
  for (const Model& model : candidates) {
    candidates_.push_back(bound_to(model, options.input_names));
    terms_.push_back(model.terms(rows_.x.size()));
  }
  units_ = choose_units(rows_, candidates, options);
  rows_.read_in(units_);
}

void CandidateScorer::train(const Visit& visit) {
  fit_families(rows_, feasible(), [&](const NestedModels& family) {
    whole_ = family.solution;
    for (const std::size_t i : family.candidates) {
      rss_[i] = family.solution.rss.value.hi;
      for (const double effect : std::span(family.effects).subspan(terms_[i])) {
        rss_[i] += effect * effect;
      }
      if (whole_.rows < kManyRows || options_.method == Method::kQr) continue;
      if (auto solved = solve_by_sums_alone(rows_, *family.first_pass, model(i))) {
        FitSpec spec = FitSpec::of(rows_, model(i), options_, units_);
        fits_[i].emplace(std::make_shared<const FitState>(std::move(spec), std::move(*solved)));
      }
    }
    if (visit) visit(family);
  });
}

void CandidateScorer::for_each_family(const Subset& subset, std::vector<std::size_t> chosen,
                                      const Visit& visit) {
  fit_families(rows_.restricted_to(subset), std::move(chosen), visit);
}

void CandidateScorer::fit_families(Rows rows, std::vector<std::size_t> pending,
                                   const Visit& visit) {
  std::ranges::stable_sort(pending, {}, [&](std::size_t i) { return terms_[i]; });
  while (!pending.empty()) {
    const std::size_t largest = pending.back();
    // Takes the candidates that lead the largest and pass the test off the list.
    const auto take = [&](const auto& test) {
      std::vector<std::size_t> taken;
      std::erase_if(pending, [&](std::size_t i) {
        const bool belongs =
            i == largest || (leads(model(i), model(largest), rows.x.size()) && test(terms_[i]));
        if (belongs) taken.push_back(i);
        return belongs;
      });
      return taken;
    };
    NestedModels family;
    try {
      family.solution = solve(rows, model(largest), options_.method, Purpose::kScores, runner_,
                              &family.first_pass)
                            .solution;
    } catch (const RankError& error) {
      const auto is_too_long = [&](std::size_t terms) { return terms > error.independent_terms(); };
      for (const std::size_t i : take(is_too_long)) mark_infeasible(i);
      continue;
    }
    family.effects = family.solution.inverse_r.effects(family.solution.coef);
    family.candidates =
        take([&](std::size_t terms) { return family.solution.basis->nests_at(terms); });
    visit(family);
  }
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
  scores.fits = fits_;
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
