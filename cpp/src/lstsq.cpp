// A matrix is a model whose terms are given. Its first finite right-hand side goes through QR with
// it; the others start from zero, and refinement alone solves them.
#include "leastwise/lstsq.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "bases/balanced_basis.hpp"
#include "bases/given_basis.hpp"
#include "engine.hpp"
#include "evaluate.hpp"
#include "leastwise/errors.hpp"
#include "qr_solver.hpp"
#include "rank.hpp"
#include "refine.hpp"
#include "text.hpp"

namespace leastwise {
namespace {

using namespace detail;

std::optional<Solution> mean_if_finite(const View& y, TaskRunner& runner) {
  const Rows rows{.x = {&y, 1}, .y = y};
  try {
    return mean_of(rows, PowerSums::of(rows, 0, runner), runner);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

Factored factor(const Rows& rows, const Solution& mean, TaskRunner& runner) {
  const std::size_t columns = rows.x.size();
  Factored factored = solve_qr(rows, std::make_shared<GivenBasis>(0, columns), mean,
                               {.has_given_terms = true}, runner);
  check_rank(factored.solution, factored.triangle, [&] {
    std::vector<std::string> names(columns);
    for (std::size_t j = 0; j < columns; ++j) names[j] = text("column ", j);
    return names;
  });
  return factored;
}

// R with any scaling and centring of the columns undone.
std::vector<double> square_factor(const Factored& factored) {
  const std::size_t size = factored.solution.terms();
  std::vector<double> square(size * size);
  factored.triangle.for_each_entry(
      [&](auto i, auto j, double value) { square[j * size + i] = value; });
  const auto* const balanced = dynamic_cast<const BalancedBasis*>(factored.solution.basis.get());
  if (balanced == nullptr) return square;
  const std::optional<Constant> constant = balanced->constant();
  const std::vector<double> centred = square;
  for (std::size_t j = 0; j < size; ++j) {
    const auto [exponent, offset] = balanced->changes()[j];
    for (std::size_t i = 0; i < size; ++i) {
      const double one =
          constant ? centred[constant->first * size + i] * constant->coefficient.hi : 0;
      square[j * size + i] = (centred[j * size + i] + offset * one) * power_of_two(exponent);
    }
  }
  return square;
}

}  // namespace

LstsqResult lstsq(const Inputs& a, std::span<const View> b, const Execution& execution,
                  bool with_fitted) {
  constexpr double kZero = 0;
  const View zeros(&kZero, a.columns().empty() ? 0 : a.columns()[0].size(), 0);
  const Options options;
  Rows rows = Rows::of(a, zeros, options);
  rows.all_usable = true;  // a value that is not finite spoils R, and is then looked for
  const std::size_t columns = rows.x.size();
  if (rows.size() < columns) {
    throw RankError(text(count_of(rows.size(), "row"), " cannot tell ", columns, " columns apart"),
                    rows.size());
  }

  LstsqResult result;
  result.x.assign(columns * b.size(), kNan);
  result.rss.assign(b.size(), kNan);
  result.fitted.assign(with_fitted ? rows.size() * b.size() : 0, kNan);
  TaskRunner runner(execution);
  std::optional<Factored> factored;
  for (std::size_t k = 0; k < b.size(); ++k) {
    if (k > 0) runner.checkpoint();
    const View y = Rows::of(a, b[k], options).y;
    const std::optional<Solution> mean = mean_if_finite(y, runner);
    if (!mean) continue;
    rows.y = y;
    if (factored) {
      restart(factored->solution, *mean);
    } else {
      factored.emplace(factor(rows, *mean, runner));
    }
    std::ranges::copy(refine(rows, factored->solution, runner).values, &result.x[k * columns]);
    result.rss[k] = factored->solution.rss_in_units();
    if (with_fitted)
      evaluate(factored->solution, rows, {&result.fitted[k * rows.size()], rows.size()}, runner);
  }
  if (!factored) factored.emplace(factor(rows, *mean_if_finite(zeros, runner), runner));

  result.square_factor = square_factor(*factored);
  std::array<double, 2 * kMaxLanes> values{};
  if (kernel().singular_values(result.square_factor.data(), columns, values.data())) {
    std::ranges::sort(values, std::greater<>());
    result.singular_values.assign(values.data(), values.data() + columns);
  }
  return result;
}

}  // namespace leastwise
