// Least squares under equations and a ridge penalty, solved on the triangle that QR leaves.
#pragma once

#include <optional>
#include <vector>

#include "constrained/constraints.hpp"
#include "constrained/penalty.hpp"
#include "solve/from_qr.hpp"
#include "solve/solve.hpp"
#include "support/matrix.hpp"

namespace leastwise::detail {

// Past this, the squares of the residuals would leave the range of float64.
inline constexpr double kFarthestCurve = 0x1p480;

class Restrained {
 public:
  // The rows that were factored need not determine the model by themselves.
  Restrained(const Factored& factored, const Constraints& constraints, bool has_ridge,
             TaskRunner& runner);

  // To float64 accuracy. Its orthonormal terms span only the directions that the equations allow.
  [[nodiscard]] Solution rough_solution(double ridge) const;

  [[nodiscard]] Solved solve(const Rows& rows, double ridge, TaskRunner& runner) const;

  [[nodiscard]] std::size_t rows() const { return blank_.rows; }
  [[nodiscard]] const Matrix& triangle() const { return r_; }
  [[nodiscard]] const Penalty& penalty() const { return *penalty_; }

 private:
  [[nodiscard]] Factored stacked(double ridge) const;
  void confine(Solution& solution, std::vector<double> effects) const;
  [[nodiscard]] std::size_t spared_by_ridge(const Solution& solution, double ridge) const;

  const Problem& problem_;
  Solution blank_;
  Matrix r_;
  std::vector<double> y_;  // its column beside the triangle
  Equations equations_;
  std::optional<Penalty> penalty_;
  std::size_t fixed_;
};

}  // namespace leastwise::detail
