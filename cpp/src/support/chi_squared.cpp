// The regularised incomplete gamma function Q(a, x), by its series below the mean and by Legendre's
// continued fraction above it (NIST DLMF 8.7.1 and 8.9.2).
#include "support/chi_squared.hpp"

#include <cmath>
#include <numbers>

#include "arith/double_double.hpp"
#include "arith/scaling.hpp"

namespace leastwise::detail {
namespace {

// x^a·e^−x / Γ(a). For large a, Stirling's series lets its huge parts cancel exactly.
double gamma_density(double a, double x) {
  if (a < 30) return std::exp(a * std::log(x) - x) / std::tgamma(a);
  const double excess = (x - a) / a;
  const double square = 1 / (a * a);
  const double stirling =
      (1.0 / 12 - square * (1.0 / 360 - square * (1.0 / 1260 - square / 1680))) / a;
  return std::sqrt(a / (2 * std::numbers::pi)) *
         std::exp(a * (std::log1p(excess) - excess) - stirling);
}

}  // namespace

double chi_squared_tail(double value, std::size_t dof) {
  if (dof == 0 || !(value >= 0)) return kNan;
  if (value == kInfinity) return 0;
  const double a = static_cast<double>(dof) / 2;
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

}  // namespace leastwise::detail
