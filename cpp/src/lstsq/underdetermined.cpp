// Solves AᵀA·z = b by refining a fit of y = 0 with b added to the gradient. Then x = A·z is the
// minimum-norm solution of Aᵀx = b.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "lstsq/factorization.hpp"
#include "predict/evaluate.hpp"
#include "solve/row_residuals.hpp"
#include "support/format.hpp"

namespace leastwise {
namespace {

using namespace detail;

class LinearTerm final : public RefinementTerm {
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
    b_.assign(terms, DoubleDouble{});
    for_each_term_as_users(*solution.basis, [&](std::size_t j, auto coef, auto /*sizes*/) {
      for (std::size_t i = 0; i < terms; ++i) {
        if (coef[i].hi != 0)
          b_[j] = b_[j] + coef[i] * times_power_of_two(b[i], described[i].exponent - *exponent);
      }
    });
    std::vector<double> rough(terms);
    std::ranges::transform(b_, rough.begin(), rounded);
    const std::vector<double> effects = solution.inverse_r.transposed_times(rough);
    std::ranges::transform(solution.inverse_r.times(effects), solution.coef.begin(), to_dd);
    solution.y_squares =
        to_dd(std::inner_product(effects.begin(), effects.end(), effects.begin(), 0.0));
    return true;
  }

  void adjust(std::span<const DoubleDouble> /*coef*/, std::span<DoubleDouble> gradient) override {
    for (std::size_t j = 0; j < gradient.size(); ++j) gradient[j] = gradient[j] + b_[j];
  }

 private:
  std::vector<DoubleDouble> b_;
};

}  // namespace

LstsqResult detail::solve_underdetermined(MatrixSystem& system, std::span<const View> b) {
  const std::size_t size = system.rows.size();
  std::vector<double> x(size * b.size());
  std::vector<double> values(system.columns);
  for (std::size_t k = 0; k < b.size(); ++k) {
    if (b[k].size() != values.size())
      throw InputError(text("lengths differ: a has ", count_of(values.size(), "column"),
                            " and b has ", b[k].size()));
    system.runner.check_cancelled();
    b[k].read(0, values.size(), values.data());
    const std::span<double> out(&x[k * size], size);
    Solution& solution = system.start_from_zeros();
    if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) {
      std::ranges::fill(out, kNan);
    } else if (LinearTerm linear_term; linear_term.start(solution, values)) {
      refine(RowResiduals(system.rows, system.runner), solution, &linear_term);
      const int exponent = std::exchange(solution.y_exponent, 0);
      residuals(solution, system.rows, out, system.runner);
      for (double& value : out) value = 0 - times_power_of_two(value, exponent);
    }
  }
  return system.finish(std::move(x), std::vector<double>(b.size()));
}

LstsqResult shortest_solution(const Inputs& a, std::span<const View> b,
                              const Execution& execution) {
  MatrixSystem system(a, {}, execution);
  return solve_underdetermined(system, b);
}

}  // namespace leastwise
