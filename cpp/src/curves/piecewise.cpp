#include "curves/piecewise.hpp"

#include <algorithm>
#include <cmath>

#include "bases/fourier_basis.hpp"
#include "bases/spline_basis.hpp"
#include "curves/calculus.hpp"
#include "leastwise/errors.hpp"

namespace leastwise {

using namespace detail;

PiecewisePolynomial detail::piecewise_form(const CurveState& curve) {
  curve.require_pieces("export");
  const Piece& leader = curve.pieces[0];
  PiecewisePolynomial found{leader.knots(), 0, {}, leader.has_tails() || !leader.has_knots()};
  for (const Piece& piece : curve.pieces) {
    if (piece.as<FourierBasis>() != nullptr)
      throw InputError("the curve is not made of polynomials: its model has Fourier terms");
    found.degree = std::max(found.degree, piece.degree());
  }
  std::vector<double>& breaks = found.breaks;
  const Range data = curve.solution.box[0];
  if (breaks.empty()) breaks = {data.min, std::max(data.max, std::nextafter(data.min, kInfinity))};
  if (leader.has_tails()) {
    // At its last knot a spline still bends, so the tail starts just after that.
    const double width = breaks.back() - breaks.front();
    if (leader.as<SplineBasis>() != nullptr)
      breaks.back() = std::nextafter(breaks.back() + 0x1p-200 * width, kInfinity);
    breaks.insert(breaks.begin(), breaks.front() - width);
    breaks.push_back(breaks.back() + width);
  }
  const std::span starts = std::span(breaks).first(breaks.size() - 1);
  const std::size_t size = found.degree + 1;
  found.coef.resize(starts.size() * size);
  const Execution execution;
  ParallelFor runner(execution);
  CurveState own = curve;
  double factorial = 1;
  for (std::size_t power = 0; power < size; factorial *= static_cast<double>(++power)) {
    if (power > 0) own = derivative(own);
    const std::vector<double> values = own.residuals(starts, {}, runner);
    for (std::size_t k = 0; k < starts.size(); ++k)
      found.coef[k * size + power] = 0 - values[k] / factorial;
  }
  return found;
}

PiecewisePolynomial Curve::to_piecewise() const {
  PiecewisePolynomial found = piecewise_form(*state_);
  for (double& at : found.breaks) at = state_->axis().to_user(at);
  return found;
}

}  // namespace leastwise
