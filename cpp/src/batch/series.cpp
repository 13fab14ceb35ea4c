#include "batch/series.hpp"

#include <utility>

#include "constrained/constrained_solver.hpp"
#include "leastwise/errors.hpp"
#include "model/smooths.hpp"
#include "model/terms.hpp"
#include "smoothing/fit_smooth.hpp"
#include "summaries/power_sums.hpp"
#include "support/format.hpp"

namespace leastwise::detail {
namespace {

std::size_t count_usable(const Series& series, ParallelFor& runner) {
  struct Counter {
    void add(const Block& block) { rows += block.rows; }
    void merge(const Counter& other) { rows += other.rows; }

    std::size_t rows = 0;
  };
  const Inputs inputs = series.x;
  return reduce(Rows::of(inputs, series.y, series.options), runner,
                PowerSums::blocking(series.x.size(), 0), [] { return Counter(); })
      .rows;
}

}  // namespace

Series::Series(const Inputs& inputs, const View& values, Options given, const Adjustments& adjusted)
    : x(inputs.columns().begin(), inputs.columns().end()),
      y(values),
      options(std::move(given)),
      adjustments(&adjusted) {
  if (options.relay != nullptr) throw InputError("many fits need all their rows in one place");
  options.execution = {};
}

Series Series::slice(std::size_t first, std::size_t count) const {
  return with([&](const View& column) { return column.slice(first, count); });
}

const View* Series::weights() const {
  if (options.weights) return &*options.weights;
  if (options.sigma) return &*options.sigma;
  return options.root_weights ? &*options.root_weights : nullptr;
}

std::shared_ptr<FitsState> Series::results(const Model& model, std::size_t count,
                                           bool is_rolling) const {
  const Inputs inputs = x;
  FitSpec spec = FitSpec::of(Rows::of(inputs, y, options), model, options);
  if (adjustments->cov_y) spec.weighting = Weighting::kSigma;
  check_adjustments(*adjustments, model.terms(x.size()), options.method);
  check_smooths(model, *adjustments, options);
  const bool is_alone = has_smooth(model) || adjustments->cov_y || options.sigma_x ||
                        options.clusters || adjustments->robust != Robust::kNo ||
                        adjustments->cov_type != CovType::kClassical ||
                        adjustments->drop_dependent || absorbed_in(model) != nullptr;
  return std::make_shared<FitsState>(std::move(spec),
                                     is_alone ? Purpose::kConstrained : purpose_of(*adjustments),
                                     count, is_rolling);
}

void Series::check_rows(ParallelFor& runner) const { count_usable(*this, runner); }

std::optional<Fit> Series::fit_into(FitsState& state, std::size_t index, const char* noun,
                                    const Execution& execution) const {
  Options own = options;
  own.execution = execution;
  try {
    Fit found = fit(x, y, state.spec.model, own, *adjustments);
    state.record(index, found);
    return found;
  } catch (const NoRows&) {
    state.record_failure(index, Status::kNoRows, 0);
  } catch (const RankError&) {
    ParallelFor runner(execution);
    const std::size_t rows = count_usable(*this, runner);
    state.record_failure(index, shortage(rows, state.terms).value_or(Status::kDependentTerms),
                         rows);
  } catch (const ConvergenceError&) {
    ParallelFor runner(execution);
    state.record_failure(index, Status::kNoConvergence, count_usable(*this, runner));
  } catch (const InputError& error) {
    throw InputError(text("in ", noun, ' ', index, ", ", error.what()));
  }
  return std::nullopt;
}

std::optional<Status> shortage(std::size_t rows, std::size_t terms) {
  if (rows >= terms) return std::nullopt;
  return rows == 0 ? Status::kNoRows : Status::kTooFewRows;
}

}  // namespace leastwise::detail
