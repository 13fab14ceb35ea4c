// A few right-hand sides join the columns' products. Many are solved from their own sums. Any that
// these leave in doubt is solved by refinement.
#include "leastwise/lstsq.hpp"

#include <algorithm>
#include <optional>

#include "lstsq/dependent.hpp"
#include "lstsq/factorization.hpp"
#include "solve/multi_rhs.hpp"
#include "solve/refine.hpp"
#include "solve/solve.hpp"

namespace leastwise {
namespace {

using namespace detail;

std::optional<Solution> mean_if_finite(const View& y, ParallelFor& runner) {
  const Rows rows{.x = {&y, 1}, .y = y};
  try {
    return intercept_only_fit(rows, PowerSums::of(rows, 0, runner), runner);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace

LstsqResult lstsq(const Inputs& a, std::span<const View> b, const Execution& execution,
                  Dependence dependence) {
  const Options defaults;
  for (const View& side : b) Rows::of(a, side, defaults);  // checks its length
  const bool are_few = b.size() < MultiRhsSolver::kFewest;
  System system(a, b.first(are_few ? b.size() : 0), execution);
  if (are_few && !system.is_summed() && dependence == Dependence::kShortestIfPlain) {
    if (std::optional<LstsqResult> result = solve_plainly_dependent(system, b.size()))
      return std::move(*result);
  }
  const std::size_t columns = system.columns;
  std::vector<double> x(columns * b.size(), kNan);
  std::vector<double> rss(b.size(), kNan);
  const auto record = [&](std::size_t k, const Solution& solution, std::span<const double> values) {
    std::ranges::copy(values, &x[k * columns]);
    rss[k] = solution.rss_in_units();
  };
  std::vector<std::size_t> left = iota(b.size());
  if (!are_few) {
    if (const Solution& design = system.start_from_zeros();
        MultiRhsSolver::is_preferred(design, b.size()))
      left = MultiRhsSolver(design, system.gram(), system.rows, system.runner)
                 .solve([&](std::size_t k) { return b[k]; }, b.size(), record);
  }
  for (const std::size_t k : left) {
    if (k > 0) system.runner.check_cancelled();
    Solution* solution = system.solve_side(k);
    if (solution == nullptr) {
      const std::optional<Solution> mean = mean_if_finite(b[k], system.runner);
      if (!mean) continue;
      solution = &system.start(b[k], *mean);
    }
    const UserCoefficients coefficients = refine(system.rows, *solution, system.runner);
    record(k, *solution, coefficients.values);
  }
  return system.finish(std::move(x), std::move(rss));
}

}  // namespace leastwise
