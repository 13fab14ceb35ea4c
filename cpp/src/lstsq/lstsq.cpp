// A few right-hand sides join the columns' Gram matrix. Many are solved from their own sums. Any
// that these leave in doubt is solved by refinement.
#include "leastwise/lstsq.hpp"

#include <algorithm>
#include <optional>

#include "lstsq/factorization.hpp"
#include "solve/multi_rhs.hpp"
#include "solve/row_source.hpp"
#include "support/iota.hpp"

namespace leastwise {
namespace {

using namespace detail;

std::optional<ColumnStats> stats_if_finite(const View& y, ParallelFor& runner) {
  const Rows rows{.x = {&y, 1}, .y = y};
  try {
    return accurate_stats(rows, PowerSums::of(rows, 0, runner), runner);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

LstsqResult solve_full_rank(const Inputs& a, std::span<const View> b, const Execution& execution) {
  const bool are_few = !solves_together(b.size());
  MatrixSystem system(a, b.first(are_few ? b.size() : 0), execution);
  const std::size_t columns = system.columns;
  std::vector<double> x(columns * b.size(), kNan);
  std::vector<double> rss(b.size(), kNan);
  const auto record = [&](std::size_t k, const Solution& solution, std::span<const double> values) {
    std::ranges::copy(values, &x[k * columns]);
    rss[k] = solution.rss_in_units();
  };
  std::vector<std::size_t> left = iota(b.size());
  if (!are_few) {
    if (const Solution& design = system.start_from_zeros(); solves_together(b.size(), design))
      left = MultiRhsSolver(design, system.gram(), system.rows, system.runner)
                 .solve([&](std::size_t k) { return b[k]; }, b.size(), record);
  }
  for (const std::size_t k : left) {
    if (k > 0) system.runner.check_cancelled();
    Solution* solution = system.solve_summed(k);
    if (solution == nullptr) {
      const std::optional<ColumnStats> stats = stats_if_finite(b[k], system.runner);
      if (!stats) continue;
      solution = &system.start(b[k], *stats);
    }
    const UserCoefficients coefficients =
        refine(RowResiduals(system.rows, system.runner), *solution);
    record(k, *solution, coefficients.values);
  }
  return system.finish(std::move(x), std::move(rss));
}

}  // namespace

LstsqResult lstsq(const Inputs& a, std::span<const View> b, const Execution& execution,
                  Dependence dependence) {
  for (const View& side : b) Rows::of(a, side, {});  // checks its length
  try {
    return solve_full_rank(a, b, execution);
  } catch (const DependentColumns& error) {
    if (dependence == Dependence::kRefuse) throw;
    return solve_rank_deficient(a, b, error.square_factor(), execution);
  }
}

}  // namespace leastwise
