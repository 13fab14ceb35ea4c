// Least squares under equations and a ridge penalty, solved on the triangle that QR leaves.
#pragma once

#include <vector>

#include "constrained/constraints.hpp"
#include "constrained/penalty.hpp"
#include "solve/from_qr.hpp"
#include "solve/solve.hpp"
#include "support/matrix.hpp"

namespace leastwise::detail {

// Past this, the squares of the residuals would leave the range of float64.
inline constexpr double kFarthestCurve = 0x1p480;

// The terms' triangle as a square matrix.
Matrix dense_triangle(const Factored& factored);

class ConstrainedQr {
 public:
  // The rows that were factored need not determine the model by themselves. The penalty may be
  // null.
  ConstrainedQr(const Factored& factored, const Constraints& constraints, const Penalty* penalty,
                ParallelFor& runner);

  // To float64 accuracy. Its orthonormal terms span only the directions that the equations allow.
  [[nodiscard]] Solution solution_f64(double ridge) const;

  [[nodiscard]] Solved solve(const ResidualSource& source, double ridge) const;

  [[nodiscard]] std::size_t rows() const { return unsolved_.rows; }
  [[nodiscard]] const Matrix& triangle() const { return r_; }
  [[nodiscard]] const Penalty& penalty() const { return *penalty_; }

 private:
  [[nodiscard]] Factored stacked(double ridge) const;
  void confine(Solution& solution, std::vector<double> effects) const;
  [[nodiscard]] double spared_by_ridge(const Solution& solution, double ridge) const;

  const FitSpec& spec_;
  Solution unsolved_;
  Matrix r_;
  std::vector<double> y_;  // its column beside the triangle
  Equations equations_;
  const Penalty* penalty_;
  std::size_t fixed_;
};

}  // namespace leastwise::detail
