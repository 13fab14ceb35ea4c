#include "solve/from_power_sums.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "bases/newton_basis.hpp"
#include "model/terms.hpp"

namespace leastwise::detail {
namespace {

// The normal equations for the terms m·t^j, where m is one, or a multiple of x without an
// intercept.
class HankelSystem {
 public:
  HankelSystem(const PowerSums& sums, const Polynomial& model, const Axis& axis)
      : system{terms_of(model), sums.powers(), 1, sums.products(),
               sums.squares(),  nullptr,       0, nullptr},
        y_max_abs(sums.y_scaling().max_abs),
        y_offset(sums.y_scaling().centre) {
    if (!model.intercept()) multiply_by_x(sums, axis);
  }

  NormalSystem system;
  double x_factor = 1;  // m = (t + centre)·x_factor
  double m_max_abs = 1;
  double y_max_abs;
  double y_offset;

 private:
  // No constant can absorb y's offset, so it goes back into the sums.
  void multiply_by_x(const PowerSums& sums, const Axis& axis) {
    const Scaling& frame = sums.x_scaling();
    const DoubleDouble centre = two_sum(frame.centre, axis.origin * frame.scale);
    x_factor = power_of_two(-exponent_above(std::abs(centre.hi) + frame.max_abs));
    m_max_abs = (std::abs(centre.hi) + frame.max_abs) * x_factor;
    const auto times_m = [&](std::vector<DoubleDouble>& moments) {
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
    y_max_abs += std::abs(std::exchange(y_offset, 0));
    times_m(products_);
    times_m(powers_);
    times_m(powers_);
    system.gram = powers_.data();
    system.products = products_.data();
  }

  std::vector<DoubleDouble> powers_;
  std::vector<DoubleDouble> products_;
};

std::shared_ptr<const Basis> centred_basis(const PowerSums& sums, const Polynomial& model,
                                           const Axis& axis, double x_factor) {
  auto basis = std::make_shared<NewtonBasis>(model.degree(), model.intercept(),
                                             sums.x_scaling().exponent, sums.x_range(), axis);
  for (std::size_t step = 0; step < model.degree(); ++step) {
    basis->set_step(step, sums.x_scaling().centre, 1);
  }
  if (!model.intercept()) basis->set_step(0, -axis.origin * sums.x_scaling().scale, x_factor);
  return basis;
}

// What the sums say of y alone.
void summarize_y(const PowerSums& sums, double error, Solution& solution) {
  const DoubleDouble weight = sums.powers()[0];
  const DoubleDouble total = sums.products()[0];
  const Scaling& frame = sums.y_scaling();
  solution.rows = sums.rows();
  solution.omitted = sums.omitted();
  solution.box = sums.box();
  // In the frame of zeros, any other y would overflow.
  solution.y_exponent = sums.y_range().magnitude() > 0 ? frame.exponent : 0;
  solution.w_exponent = sums.w_exponent();
  solution.total_weight = weight.hi;
  solution.y_squares = sums.squares() + (total + total + weight * frame.centre) * frame.centre;
  solution.centered_tss = {sums.squares() - total * (total / weight),
                           4 * error * frame.max_abs * frame.max_abs};
}

// Calls `visit` with the equations, and a solution that has its basis and its sample.
template <class Visit>
auto with_equations(const PowerSums& sums, const Polynomial& model, const Axis& axis,
                    const Visit& visit) {
  const std::size_t terms = terms_of(model);
  HankelSystem equations(sums, model, axis);
  // The elimination's own rounding acts as a further error in the sums.
  equations.system.error =
      sums.error() + 16 * kDdRoundoff * static_cast<double>(terms + 2) * sums.powers()[0].hi;
  std::array<double, kMaxSumsDegree + 2> max_abs;
  max_abs[0] = equations.m_max_abs;
  for (std::size_t j = 1; j < terms; ++j) max_abs[j] = max_abs[j - 1] * sums.x_scaling().max_abs;
  max_abs[terms] = equations.y_max_abs;
  equations.system.max_abs = max_abs.data();

  Solution solution;
  solution.basis = centred_basis(sums, model, axis, equations.x_factor);
  solution.y_offset = equations.y_offset;
  solution.spans_constant = model.intercept();
  summarize_y(sums, equations.system.error, solution);
  return visit(equations.system, solution);
}

}  // namespace

void solve_normal(NormalSystem system, Solution& solution) {
  const std::size_t terms = system.terms;
  solution.term_rms.resize(terms);
  const double inverse_weight = 1 / solution.total_weight;
  for (std::size_t j = 0; j < terms; ++j) {
    solution.term_rms[j] =
        std::sqrt(std::abs(system.gram[j * system.row_step + j].hi) * inverse_weight);
  }
  solution.coef.resize(terms + 1);
  solution.inverse_r.reset(terms);
  const auto solve = [&] {
    return kernel().solve_normal(system, solution.coef.data(), solution.inverse_r.storage());
  };
  const NormalBounds<double> bounds = solve();
  if (bounds.orthogonality_loss == kInfinity) {
    // A ridge the size of the errors still gives the part of the curve that the sums can hold.
    std::vector<double> ridge(terms);
    for (std::size_t j = 0; j < terms; ++j) {
      const double size = system.max_abs[j] > 0 ? system.max_abs[j] * system.max_abs[j] : 1;
      ridge[j] = 4 * static_cast<double>(terms) * system.error * size;
    }
    system.ridge = ridge.data();
    solve();
  }
  const DoubleDouble rss = solution.coef.back();
  solution.coef.pop_back();

  solution.condition = solution.estimated_condition();
  solution.orthogonality_loss = bounds.orthogonality_loss;
  solution.curve_error = bounds.curve_error;
  solution.rss = {rss.hi > 0 && solution.rows > terms ? rss : DoubleDouble{}, bounds.rss_error};
  // y is itself a float64, so rounding a fitted value moves it by no more than the residual.
  const double most_rss = solution.rows > terms ? solution.rss.value.hi + solution.rss.error : 0;
  solution.output_rounding = std::min(kRoundoff * std::sqrt(solution.y_squares.hi),
                                      std::sqrt(most_rss) + solution.curve_error);
}

Solution solve_sums(const PowerSums& sums, const Polynomial& model, const Axis& axis) {
  return with_equations(sums, model, axis, [](const NormalSystem& system, Solution& solution) {
    solve_normal(system, solution);
    return std::move(solution);
  });
}

GramSystem as_gram(const PowerSums& sums, const Polynomial& model, const Axis& axis) {
  return with_equations(sums, model, axis, [](const NormalSystem& system, Solution& solution) {
    Gram gram(system.terms + 1);
    for (std::size_t j = 0; j < gram.size(); ++j)
      gram.max_abs[j] = system.max_abs[j] * std::sqrt(solution.total_weight);
    gram.error = system.error / solution.total_weight;
    for (std::size_t i = 0; i < system.terms; ++i) {
      for (std::size_t j = i; j < system.terms; ++j) gram.at(i, j) = system.gram[i + j];
      gram.at(i, system.terms) = system.products[i];
    }
    gram.products.back() = system.squares;
    return GramSystem(std::move(solution), std::move(gram));
  });
}

}  // namespace leastwise::detail
