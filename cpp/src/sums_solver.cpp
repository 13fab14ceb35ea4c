// Errors δG and δb in the normal equations move the curve by ‖R⁻ᵀ(δb − δG·coef)‖. Each sum's error
// is bounded by a constant times the sizes that its two terms can reach, so that norm factors into
// how large the orthonormal terms can be and how large the fitted terms can be.
#include "sums_solver.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "bases/newton_basis.hpp"
#include "terms.hpp"

namespace leastwise::detail {
namespace {

// The normal equations for the terms m·t^j, where m is one, or a multiple of x without an
// intercept.
class SummedEquations {
 public:
  SummedEquations(const PowerSums& sums, const Polynomial& model, const Axis& axis)
      : system{terms_of(model), sums.powers(), sums.products(), sums.squares(), nullptr},
        y_reach(sums.y_frame().reach),
        y_offset(sums.y_frame().centre) {
    if (!model.intercept()) multiply_by_x(sums, axis);
  }

  HankelSystem system;
  double x_factor = 1;  // m = (t + centre)·x_factor
  double m_reach = 1;
  double y_reach;
  double y_offset;

 private:
  // No constant can absorb y's offset, so it goes back into the sums.
  void multiply_by_x(const PowerSums& sums, const Axis& axis) {
    const Frame& frame = sums.x_frame();
    const Pair centre = exact_sum(frame.centre, axis.origin * frame.scale);
    x_factor = power_of_two(-exponent_above(std::abs(centre.hi) + frame.reach));
    m_reach = (std::abs(centre.hi) + frame.reach) * x_factor;
    const auto times_m = [&](std::vector<Pair>& moments) {
      for (std::size_t j = 0; j + 1 < moments.size(); ++j) {
        moments[j] = scaled(moments[j + 1] + moments[j] * centre, x_factor);
      }
      moments.pop_back();
    };
    powers_.assign(sums.powers(), sums.powers() + 2 * system.terms + 1);
    products_.assign(sums.products(), sums.products() + system.terms + 1);
    for (std::size_t j = 0; j < products_.size(); ++j) {
      products_[j] = products_[j] + powers_[j] * y_offset;
    }
    system.squares = system.squares + (sums.products()[0] + products_[0]) * y_offset;
    y_reach += std::abs(std::exchange(y_offset, 0));
    times_m(products_);
    times_m(powers_);
    times_m(powers_);
    system.powers = powers_.data();
    system.products = products_.data();
  }

  std::vector<Pair> powers_;
  std::vector<Pair> products_;
};

std::shared_ptr<const Basis> centred_basis(const PowerSums& sums, const Polynomial& model,
                                           const Axis& axis, double x_factor) {
  auto basis = std::make_shared<NewtonBasis>(model.degree(), model.intercept(),
                                             sums.x_frame().exponent, sums.x_range(), axis);
  for (std::size_t step = 0; step < model.degree(); ++step) {
    basis->set_step(step, sums.x_frame().centre, 1);
  }
  if (!model.intercept()) basis->set_step(0, -axis.origin * sums.x_frame().scale, x_factor);
  return basis;
}

// What the sums say of y alone.
void summarize_y(const PowerSums& sums, double error, Solution& solution) {
  const Pair weight = sums.powers()[0];
  const Pair total = sums.products()[0];
  const Frame& frame = sums.y_frame();
  solution.rows = sums.rows();
  solution.box = sums.box();
  solution.y_exponent = frame.exponent;
  solution.w_exponent = sums.w_exponent();
  solution.total_weight = weight.hi;
  solution.y_squares = sums.squares() + (total + total + weight * frame.centre) * frame.centre;
  solution.spread = {sums.squares() - total * (total / weight),
                     4 * error * frame.reach * frame.reach};
}

}  // namespace

Solution solve_sums(const PowerSums& sums, const Polynomial& model, const Axis& axis) {
  const std::size_t terms = terms_of(model);
  SummedEquations equations(sums, model, axis);
  // The elimination's own rounding acts as a further error in the sums.
  const double error =
      sums.error() + 16 * kPairRoundoff * static_cast<double>(terms + 2) * sums.powers()[0].hi;
  std::array<double, kMaxSumsDegree + 1> reach;
  reach[0] = equations.m_reach;
  for (std::size_t j = 1; j < terms; ++j) reach[j] = reach[j - 1] * sums.x_frame().reach;

  Solution solution;
  solution.basis = centred_basis(sums, model, axis, equations.x_factor);
  solution.y_offset = equations.y_offset;
  solution.spans_constant = model.intercept();
  summarize_y(sums, error, solution);
  solution.term_rms.resize(terms);
  const double inverse_weight = 1 / solution.total_weight;
  for (std::size_t j = 0; j < terms; ++j) {
    solution.term_rms[j] = std::sqrt(std::abs(equations.system.powers[2 * j].hi) * inverse_weight);
  }
  solution.coef.resize(terms + 1);
  solution.orthonormal = Orthonormalizer(terms, true);
  const auto solve = [&] {
    return kernel().solve_hankel(equations.system, solution.coef.data(),
                                 solution.orthonormal.storage());
  };
  const bool definite = solve();
  if (!definite) {
    // A ridge the size of the errors still gives the part of the curve that the sums can hold.
    std::vector<double> ridge(terms);
    for (std::size_t j = 0; j < terms; ++j) {
      const double size = reach[j] > 0 ? reach[j] * reach[j] : 1;
      ridge[j] = 4 * static_cast<double>(terms) * error * size;
    }
    equations.system.ridge = ridge.data();
    solve();
  }
  const Pair rss = solution.coef.back();
  solution.coef.pop_back();

  double fitted_reach = equations.y_reach;
  double orthonormal_reach = 0;  // squared
  double condition = 0;
  for (std::size_t j = 0; j < terms; ++j) {
    fitted_reach += std::abs(solution.coef[j].hi) * reach[j];
    const double* const row = solution.orthonormal.row(j);
    double row_reach = 0;
    double row_norm = 0;
    for (std::size_t i = 0; i <= j; ++i) {
      row_reach += std::abs(row[i]) * reach[i];
      row_norm += std::abs(row[i]) * solution.term_rms[i];
    }
    orthonormal_reach += row_reach * row_reach;
    condition += row_norm * row_norm;
  }
  solution.condition = std::sqrt(condition * solution.total_weight);
  solution.distortion = definite ? error * orthonormal_reach : kInfinity;

  // The bounds are of first order, which is safe while the distortion is small.
  const bool bounded = solution.distortion < 0.25;
  solution.curve_error =
      bounded ? 2 * error * std::sqrt(orthonormal_reach) * fitted_reach : kInfinity;
  solution.rss = {rss.hi > 0 && solution.rows > terms ? rss : Pair{},
                  bounded ? 2 * error * fitted_reach * fitted_reach : kInfinity};
  solution.output_rounding =
      std::min(kRoundoff * std::sqrt(solution.y_squares.hi),
               std::sqrt(solution.rss.value.hi + solution.rss.error) + solution.curve_error);
  return solution;
}

}  // namespace leastwise::detail
