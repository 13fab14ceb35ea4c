#include "solve/row_source.hpp"

#include <utility>

#include "model/terms.hpp"
#include "solve/choose_basis.hpp"
#include "solve/from_power_sums.hpp"
#include "solve/rank.hpp"
#include "summaries/gram_reducer.hpp"
#include "summaries/value_sample.hpp"

namespace leastwise::detail {

ColumnStats accurate_stats(const Rows& rows, const PowerSums& sums, ParallelFor& runner) {
  ColumnStats stats = stats_of(sums);
  if (!stats.centered_tss.is_accurate()) {
    Solution mean = as_gram(sums.truncated(0), Polynomial(0)).solve();
    refine(RowResiduals(rows, runner), mean);
    stats.centered_tss = mean.rss;
    stats.y_mean = rounded(mean.coef[0] + to_dd(mean.y_offset));
  }
  if (rows.units != nullptr) stats.y_origin = rows.units->y_origin();
  return stats;
}

RowSource::RowSource(Rows rows, const Model& of, ParallelFor& threads)
    : Source(of, rows.x.size(), rows.input_names, threads), rows_(std::move(rows)) {}

const ColumnStats& RowSource::stats() {
  if (!stats_) stats_ = accurate_stats(rows_, *sums_, runner);
  return *stats_;
}

std::vector<double> RowSource::x_sample() {
  if (inputs > 1 || !has_functions(model)) return {};
  return reduce(rows_, runner, {2048, 3}, [&] { return ValueSample(rows_.relay != nullptr); })
      .sorted();
}

const Rows& RowSource::rows_for(const Basis& basis) {
  if (!tabulated_) tabulated_.emplace(rows_, basis.functions(), runner);
  return tabulated_->rows;
}

const GramSystem* RowSource::normal_equations(const Job& job) {
  const Polynomial* const curve = for_power_sums(job);
  if (!sums_) {
    rows_.all_usable = false;
    sums_ = PowerSums::of(rows_, curve == nullptr ? 0 : curve->degree(), runner);
    rows_.note_usable(sums_->rows());
  }
  const bool is_plain = job.purpose == Purpose::kFit || job.purpose == Purpose::kScores;
  if (is_plain && sums_->rows() < model.terms(inputs)) check_counts();
  if (!system_ && curve != nullptr) {
    system_ = as_gram(*sums_, *curve, rows_.axis(0));
    static_cast<ColumnStats&>(system_->unsolved) = stats();
  } else if (!system_ && !has_tried_gram_ && tries_gram(job, sums_->rows(), false)) {
    has_tried_gram_ = true;
    Solution unsolved(stats(), centred_powers(rows_, model, sums_->box(), true));
    const Basis& basis = *unsolved.basis;
    unsolved.x_sample = x_sample();
    unsolved.y_offset = basis.constant() ? unsolved.y_centre : 0;
    const bool seeks_constant =
        !basis.constant() && as_univariate_polynomial(model, inputs) == nullptr;
    GramReducer found = GramReducer::of(rows_for(basis), basis, unsolved.target(nullptr),
                                        unsolved.w_exponent, seeks_constant, runner);
    for (std::size_t j = 0; j < basis.terms(); ++j) {
      if (!found.is_in_range(j)) return nullptr;
    }
    if (!system_.emplace(std::move(unsolved), std::move(found.cells)).seek_constant())
      system_.reset();
  }
  return system_ ? &*system_ : nullptr;
}

void RowSource::check_counts() {
  if (as_univariate_polynomial(model, inputs) != nullptr) {
    choose_basis(rows_, model, *sums_, runner);
  } else if (sums_->rows() < model.terms(inputs)) {
    throw_too_few_rows(sums_->rows(), model.terms(inputs));
  }
}

Factored RowSource::factor(Purpose purpose) {
  const bool is_plain = purpose == Purpose::kFit || purpose == Purpose::kScores;
  const std::shared_ptr<const Basis> basis =
      purpose == Purpose::kRidge ? centred_powers(rows_, model, sums_->box())
                                 : choose_basis(rows_, model, *sums_, runner, is_plain);
  const QrOptions options{.has_given_terms = !basis->functions().empty() && !is_composite(model),
                          .seek_constant = as_univariate_polynomial(model, inputs) == nullptr,
                          .always_standardize = !is_plain};
  Factored factored = solve_qr(rows_for(*basis), basis, stats(), options, runner);
  factored.solution.x_sample = x_sample();
  return factored;
}

}  // namespace leastwise::detail
