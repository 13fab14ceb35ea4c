// The shortest x is A·z, where z minimises ‖A·z‖² − 2·bᵀz: a fit to zeros, with a constant pull.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "lstsq/factorization.hpp"
#include "predict/evaluate.hpp"
#include "solve/refine.hpp"
#include "support/format.hpp"

namespace leastwise {
namespace {

using namespace detail;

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

LstsqResult shortest_solution(const Inputs& a, std::span<const View> b,
                              const Execution& execution) {
  System system(a, {}, execution);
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
