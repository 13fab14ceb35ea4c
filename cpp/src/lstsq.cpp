// A matrix is a model whose terms are given. Its first finite right-hand side goes through QR with
// it. Many others are solved from their sums, and a few by refinement alone.
#include "leastwise/lstsq.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>

#include "bases/balanced_basis.hpp"
#include "bases/given_basis.hpp"
#include "engine.hpp"
#include "evaluate.hpp"
#include "leastwise/errors.hpp"
#include "many/sides.hpp"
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

// R with any scaling and centring of the columns undone.
std::vector<double> square_factor(const Factored& factored) {
  const std::size_t size = factored.solution.terms();
  std::vector<double> square(size * size);
  factored.triangle.for_each_entry([&](auto i, auto j, double value) {
    square[j * size + i] = factored.solution.term_rms[j] > 0 ? value : 0;  // its pivot was raised
  });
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

class System {
 public:
  System(const Inputs& a, const Execution& execution)
      : zeros(&kZero, a.columns().empty() ? 0 : a.columns()[0].size(), 0),
        rows(Rows::of(a, zeros, {})),
        columns(rows.x.size()),
        runner(execution) {
    rows.all_usable = true;  // a value that is not finite spoils R, and is then looked for
    if (rows.size() >= columns) return;
    throw DependentColumns(
        {text(count_of(rows.size(), "row"), " cannot tell ", columns, " columns apart"),
         rows.size()},
        {});
  }

  // The solution from which refinement starts, for the y whose fit by a constant is `mean`.
  Solution& start(const View& y, const Solution& mean) {
    rows.y = y;
    if (factored_) {
      restart(factored_->solution, mean);
      return factored_->solution;
    }
    factored_.emplace(solve_qr(rows, std::make_shared<GivenBasis>(0, columns), mean,
                               {.has_given_terms = true}, runner));
    try {
      check_rank(factored_->solution, factored_->triangle, [&] {
        std::vector<std::string> names(columns);
        for (std::size_t j = 0; j < columns; ++j) names[j] = "column " + std::to_string(j);
        return names;
      });
    } catch (const RankError& error) {
      throw DependentColumns(error, square_factor(*factored_));
    }
    return factored_->solution;
  }

  Solution& start_from_zeros() {
    Solution mean;
    mean.rows = rows.size();
    mean.total_weight = static_cast<double>(rows.size());
    return start(zeros, mean);
  }

  LstsqResult finish(std::vector<double> x, std::vector<double> rss) {
    if (!factored_) start_from_zeros();
    LstsqResult result{std::move(x), std::move(rss), square_factor(*factored_), {}};
    std::array<double, 2 * kMaxLanes> values{};
    if (kernel().singular_values(result.square_factor.data(), columns, values.data())) {
      std::ranges::sort(values, std::greater<>());
      result.singular_values.assign(values.data(), values.data() + columns);
    }
    return result;
  }

  View zeros;
  Rows rows;
  std::size_t columns;
  TaskRunner runner;

 private:
  static constexpr double kZero = 0;

  std::optional<Factored> factored_;
};

// The shortest x is A·z, where z minimises ‖A·z‖² − 2·bᵀz: a fit to zeros, with a constant pull.
class Pull final : public Restraint {
 public:
  // Also starts the solution, in units that bring x near one. False if b is zero.
  bool start(Solution& solution, std::span<const double> b) {
    const std::size_t terms = solution.terms();
    std::vector<UserTerm> described(terms);
    solution.basis->describe(solution.term_rms, described);
    std::optional<int> exponent;
    for (std::size_t j = 0; j < terms; ++j) {
      if (b[j] != 0)
        exponent = std::max(exponent.value_or(-9999), exponent_above(b[j]) + described[j].exponent -
                                                          exponent_above(solution.term_rms[j]));
    }
    if (!exponent) return false;
    solution.y_exponent = *exponent;
    force_.assign(terms, Pair{});
    for_each_term_as_users(*solution.basis, [&](std::size_t j, auto coef, auto /*sizes*/) {
      for (std::size_t i = 0; i < terms; ++i) {
        if (coef[i].hi != 0)
          force_[j] =
              force_[j] + coef[i] * times_power_of_two(b[i], described[i].exponent - *exponent);
      }
    });
    std::vector<double> rough(terms);
    std::ranges::transform(force_, rough.begin(), rounded);
    const std::vector<double> effects = solution.orthonormal.transposed_times(rough);
    std::ranges::transform(solution.orthonormal.times(effects), solution.coef.begin(), pair);
    solution.y_squares =
        pair(std::inner_product(effects.begin(), effects.end(), effects.begin(), 0.0));
    return true;
  }

  void adjust(std::span<const Pair> /*coef*/, std::span<Pair> gradient) override {
    for (std::size_t j = 0; j < gradient.size(); ++j) gradient[j] = gradient[j] + force_[j];
  }

 private:
  std::vector<Pair> force_;
};

}  // namespace

LstsqResult lstsq(const Inputs& a, std::span<const View> b, const Execution& execution) {
  System system(a, execution);
  for (const View& side : b) Rows::of(a, side, {});  // checks its length
  const std::size_t columns = system.columns;
  std::vector<double> x(columns * b.size(), kNan);
  std::vector<double> rss(b.size(), kNan);
  const auto record = [&](std::size_t k, const Solution& solution, std::span<const double> values) {
    std::ranges::copy(values, &x[k * columns]);
    rss[k] = solution.rss_in_units();
  };
  std::vector<std::size_t> left(b.size());
  std::iota(left.begin(), left.end(), 0);
  if (b.size() >= Sides::kFewest) {
    if (const Solution& design = system.start_from_zeros(); Sides::suit(design, b.size()))
      left = Sides(design, system.rows, system.runner)
                 .solve([&](std::size_t k) { return b[k]; }, b.size(), record);
  }
  for (const std::size_t k : left) {
    if (k > 0) system.runner.checkpoint();
    const std::optional<Solution> mean = mean_if_finite(b[k], system.runner);
    if (!mean) continue;
    Solution& solution = system.start(b[k], *mean);
    const UserCoefficients coefficients = refine(system.rows, solution, system.runner);
    record(k, solution, coefficients.values);
  }
  return system.finish(std::move(x), std::move(rss));
}

LstsqResult shortest_solution(const Inputs& a, std::span<const View> b,
                              const Execution& execution) {
  System system(a, execution);
  const std::size_t size = system.rows.size();
  std::vector<double> x(size * b.size());
  std::vector<double> values(system.columns);
  for (std::size_t k = 0; k < b.size(); ++k) {
    if (b[k].size() != values.size())
      throw InputError(text("lengths differ: a has ", count_of(values.size(), "column"),
                            " and b has ", b[k].size()));
    system.runner.checkpoint();
    b[k].read(0, values.size(), values.data());
    const std::span<double> out(&x[k * size], size);
    Solution& solution = system.start_from_zeros();
    if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) {
      std::ranges::fill(out, kNan);
    } else if (Pull pull; pull.start(solution, values)) {
      refine(system.rows, solution, system.runner, &pull);
      const int exponent = std::exchange(solution.y_exponent, 0);
      residuals(solution, system.rows, out, system.runner);
      for (double& value : out) value = 0 - times_power_of_two(value, exponent);
    }
  }
  return system.finish(std::move(x), std::vector<double>(b.size()));
}

}  // namespace leastwise
