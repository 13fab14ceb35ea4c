// For each row, the nearest point of a curve, with distances counted in standard deviations.
#pragma once

#include <vector>

#include "curves/curve_state.hpp"

namespace leastwise::detail {

// The usable rows, as the fit reads them.
struct Measurements {
  std::vector<double> x;
  std::vector<double> y;
  std::vector<double> sigma_x;
  std::vector<double> sigma;
};

struct FootPoints {
  // Searches from `start`.
  FootPoints(const CurveState& curve, const Measurements& rows, std::vector<double> start,
             ParallelFor& runner);

  std::vector<double> x;
  std::vector<double> residuals;  // y less the curve there
  std::vector<double> slopes;     // zero for a point that the end of a spline holds back
  double chi2 = 0;
  double held_chi2 = 0;  // of x alone, for those points
};

}  // namespace leastwise::detail
