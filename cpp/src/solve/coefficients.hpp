// A solution in the user's terms and units: coefficients, their accuracy and their covariance.
#pragma once

#include <vector>

#include "solve/solution.hpp"

namespace leastwise::detail {

struct UserCoefficients {
  std::vector<double> values;  // rounded once
  bool are_accepted = false;   // each of them, and the curve
  double normwise_error = 0;   // the measure behind Fit::coef_digits
  double term_sizes = 0;       // bounds Σ|coefficient·term|, in the solution's units of y
};

// Calls `visit` with each of the first `count` orthonormal terms, written in the user's terms.
template <class Visit>
void for_each_orthonormal_term(const Solution& solution, std::size_t count, const Visit& visit) {
  std::vector<DoubleDouble> coef(solution.terms());
  std::vector<double> unused_bounds(solution.terms());
  for (std::size_t j = 0; j < count; ++j) {
    solution.inverse_r.copy_row(j, coef);
    solution.basis->to_user(coef, unused_bounds, {});
    for (const PinnedCoefficient& pin : solution.pins) coef[pin.term] = {};
    visit(coef);
  }
}

// How far each of the user's coefficients can move when the first `count` orthonormal terms move
// the curve by one.
std::vector<double> sensitivities(const Solution& solution, std::size_t count);

struct Solved {
  Solution solution;  // with y's offset back in the constant
  UserCoefficients coefficients;
};

UserCoefficients user_coefficients(const Solution& solution);

std::vector<double> centred_coefficients(const Solution& solution, Centres centres);

// The standard deviation of a row of unit weight, as value·2^exponent in the solution's units of
// weight and the user's units of y.
struct Deviation {
  double value;
  int exponent;
};

// That of the residuals, unless sigma was given.
Deviation plain_deviation(const Solution& solution, Weighting weighting);

std::vector<double> standard_errors(const Solution& solution, Deviation deviation);
std::vector<double> covariance(const Solution& solution, Deviation deviation);
// F, row by row, with F·Fᵀ in proportion to the covariance.
std::vector<double> covariance_factor(const Solution& solution);

// error / size, where no error is none even of nothing, and an overflow is the worst.
double relative(double error, double size);

}  // namespace leastwise::detail
