// The host's own use of Eigen and <cmath>, whose inline functions must not replace the library's.
// Including every header a second time also catches a missing `inline`.
#include <Eigen/QR>
#include <cmath>
#include <leastwise/leastwise.hpp>

bool own_solve_works(double value) {
  const Eigen::MatrixXd column = Eigen::MatrixXd::Constant(3, 1, value);
  const Eigen::HouseholderQR<Eigen::MatrixXd> factored(column);
  const double length = factored.matrixQR()(0, 0);
  return std::isfinite(length) && !std::isnan(length) && !std::isinf(length) && length != 0;
}
