#include "leastwise/distributions.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "arith/double_double.hpp"
#include "arith/scaling.hpp"
#include "leastwise/errors.hpp"
#include "support/format.hpp"

namespace leastwise {
namespace {

using namespace detail;

constexpr double kLargeShape = 30;

// What ln Γ(a) exceeds Stirling's formula by.
double stirling_remainder(double a) {
  if (a < kLargeShape)
    return std::log(std::tgamma(a) * std::exp(a) / std::pow(a, a) *
                    std::sqrt(a / (2 * std::numbers::pi)));
  const double square = 1 / (a * a);
  return (1.0 / 12 - square * (1.0 / 360 - square * (1.0 / 1260 - square / 1680))) / a;
}

// ln(x / a) − (x − a) / a, where `excess` is x − a.
double log_less_excess(double a, double x, double excess) {
  return (x < a / 2 ? std::log(x / a) : std::log1p(excess / a)) - excess / a;
}

// x^a·e^−x / Γ(a), in a form in which its huge parts have cancelled.
double gamma_density(double a, double x) {
  return std::sqrt(a / (2 * std::numbers::pi)) *
         std::exp(a * log_less_excess(a, x, x - a) - stirling_remainder(a));
}

// The regularised incomplete beta function, for x up to its mean, with y = 1 − x. The continued
// fraction is DiDonato and Morris' (1992), in which nothing cancels when a is large.
double lower_beta(double a, double b, double x, double y) {
  const double lack = a * y - b * x;
  const double sum = a + b;
  const double density =
      std::sqrt(a * b / (2 * std::numbers::pi * sum)) *
      std::exp(a * log_less_excess(a, sum * x, -lack) + b * log_less_excess(b, sum * y, lack) +
               stirling_remainder(sum) - stirling_remainder(a) - stirling_remainder(b));
  double fraction = a * (lack + 1) / (a + 1);
  double upper = fraction;
  double lower = 0;
  for (int step = 1; step < 1'000'000; ++step) {
    const double m = step;
    const double part = m * (b - m) * x / (a + 2 * m - 1);
    const double numerator = (a + m - 1) * (sum + m - 1) * x * part / (a + 2 * m - 1);
    const double denominator = m + part + (a + m) * (lack + 1 + m * (1 + y)) / (a + 2 * m + 1);
    lower = 1 / (denominator + numerator * lower);
    upper = denominator + numerator / upper;
    fraction *= upper * lower;
    if (!(std::abs(upper * lower - 1) > 2 * kRoundoff)) break;
  }
  return density / fraction;
}

}  // namespace

// The regularised incomplete gamma function, by its series below the mean and by Legendre's
// continued fraction above it (NIST DLMF 8.7.1 and 8.9.2).
double chi_squared_tail(double value, double dof) noexcept {
  if (!(dof > 0 && dof < kInfinity && value >= 0)) return kNan;
  if (dof == 1) return std::erfc(std::sqrt(value / 2));
  if (value == kInfinity) return 0;
  const double a = dof / 2;
  const double x = value / 2;
  if (x < a + 1) {
    double term = 1 / a;
    double sum = term;
    for (std::size_t k = 1; term > kRoundoff * sum / 1024; ++k) {
      term *= x / (a + static_cast<double>(k));
      sum += term;
    }
    return 1 - gamma_density(a, x) * sum;
  }
  // From the back, deep enough for every digit.
  double tail = 0;
  for (auto k = static_cast<std::size_t>(200 + 12 * std::sqrt(a)); k > 0; --k) {
    const auto n = static_cast<double>(k);
    tail = n * (a - n) / (x - a + 2 * n + 1 + tail);
  }
  return gamma_density(a, x) / (x - a + 1 + tail);
}

double f_tail(double value, double constraints, double dof) noexcept {
  if (!(dof > 0 && constraints > 0 && value >= 0)) return kNan;
  const double squares = constraints * value;
  if (dof == kInfinity) return chi_squared_tail(squares, constraints);
  if (squares == 0 || squares == kInfinity) return squares == 0 ? 1 : 0;
  const double x = dof / (dof + squares);
  const double y = squares / (dof + squares);
  // Near the mean, the other tail's fraction is the quicker.
  return value > 1 + 2 / std::sqrt(constraints) || (value > 1 && dof < 20)
             ? lower_beta(dof / 2, constraints / 2, x, y)
             : 1 - lower_beta(constraints / 2, dof / 2, y, x);
}

// The secant method on the logarithms of t and of its tail, which is nearly straight and concave.
double critical_value(double level, double dof) {
  if (!(level > 0 && level < 1))
    throw InputError(text("level must lie between 0 and 1, as 0.95 does, got ", level));
  if (!(dof > 0)) return kNan;
  const auto excess = [&](double t) { return std::log(two_sided_p(t, dof)) - std::log1p(-level); };
  double before = level < 0.5 ? level : std::sqrt(-2 * std::log1p(-level));
  double at_before = excess(before);
  double t = 1.25 * before;
  for (int step = 0; step < 100 && std::abs(t - before) > 8 * kRoundoff * t; ++step) {
    const double at = excess(t);
    if (at == at_before) break;
    const double stride = std::clamp(at * std::log(t / before) / (at_before - at), -2.0, 2.0);
    before = t;
    at_before = at;
    t *= std::exp(stride);
  }
  return t;
}

}  // namespace leastwise
