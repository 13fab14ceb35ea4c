// Groups whose rows lie in several places, by way of an accumulator for each.
#include <algorithm>
#include <utility>

#include "batch/groups.hpp"
#include "leastwise/errors.hpp"
#include "model/expansion.hpp"

namespace leastwise {

using namespace detail;

void accumulate_groups(const Inputs& x, const View& y, const View& groups, std::size_t count,
                       const Accumulator& start, const Options& options,
                       const std::function<void(std::size_t, const Accumulator&)>& visit) {
  check_groups(groups, count, y.size());
  const Adjustments none;
  Series sorted(x, y, options, none);
  ParallelFor runner(options.execution);
  sorted.check_rows(runner);
  SortedGroups order(groups, count, runner);
  order.arrange(sorted, runner);
  for (std::size_t group = 0; group < count; ++group) {
    runner.check_cancelled();
    const Series own =
        sorted.slice(order.starts()[group], order.starts()[group + 1] - order.starts()[group]);
    Accumulator summary = start;
    summary.update(own.x, own.y, own.options);
    visit(group, summary);
  }
}

Fits fit_each(std::size_t count, const Model& model,
              const std::function<Accumulator(std::size_t)>& accumulator,
              const Adjustments& adjustments, const Execution& execution) {
  ParallelFor runner(execution);
  std::vector<std::optional<Fit>> fits(count);
  std::vector<std::size_t> rows(count);
  for (std::size_t index = 0; index < count; ++index) {
    runner.check_cancelled();
    const Accumulator summary = accumulator(index);
    if (summary.model() != model)
      throw InputError("the accumulators must all have the given model");
    try {
      rows[index] = summary.n();
      if (rows[index] > 0) fits[index] = summary.fit({}, adjustments);
    } catch (const RankError&) {
      continue;  // its status will say so
    }
  }
  const auto first = std::ranges::find_if(fits, &std::optional<Fit>::has_value);
  const auto state = std::make_shared<FitsState>(
      first == fits.end() ? FitSpec{model, least_inputs(model)} : FitSpec(first->value().state()),
      Purpose::kConstrained, count, false);
  for (std::size_t index = 0; index < count; ++index) {
    if (const std::optional<Fit>& fit = fits[index]) {
      if (fit->inputs() != state->spec.inputs)
        throw InputError("the accumulators must all have the same inputs");
      state->record(index, *fit);
      state->keep(index, *fit);
    } else {
      state->record_failure(index,
                            shortage(rows[index], state->terms).value_or(Status::kDependentTerms),
                            rows[index]);
    }
  }
  return Fits(state);
}

}  // namespace leastwise
