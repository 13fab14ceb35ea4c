#include "curves/calculus.hpp"

#include <algorithm>
#include <cmath>

#include "bases/fourier_basis.hpp"
#include "bases/newton_basis.hpp"
#include "bases/piecewise_basis.hpp"
#include "bases/spline_basis.hpp"
#include "curves/differences.hpp"
#include "curves/newton_algebra.hpp"

namespace leastwise::detail {
namespace {

// A polynomial with its constant, made ready for calculus.
struct NewtonPolynomial {
  explicit NewtonPolynomial(const Piece& piece)
      : basis(*piece.as<NewtonBasis>()),
        nodes(basis.form().nodes, basis.form().nodes + basis.form().degree),
        scales(basis.form().scales, basis.form().scales + basis.form().degree),
        coef(basis.with_constant(piece.coef)) {
    put_steep_nodes_last(nodes, scales, coef);
    const Range range = basis.x_range();
    exponent = nodes.empty() ? exponent_above(range.max > range.min ? range.max - range.min : 1)
                             : 1 - exponent_above(basis.form().x_scale);
    // One more step, for an integral.
    nodes.push_back(range.min * power_of_two(-exponent));
    scales.push_back(1);
  }

  [[nodiscard]] NewtonForm form() const {
    return {nodes.size(), power_of_two(-exponent), nodes.data(), scales.data()};
  }

  [[nodiscard]] Piece with(std::vector<DoubleDouble> other) const {
    const std::size_t degree = other.size() - 1;
    auto steps =
        std::make_shared<NewtonBasis>(degree, true, exponent, basis.x_range(), basis.axis());
    for (std::size_t j = 0; j < degree; ++j) steps->set_step(j, nodes[j], scales[j]);
    return {steps, std::move(other)};
  }

  const NewtonBasis& basis;
  std::vector<double> nodes;
  std::vector<double> scales;
  std::vector<DoubleDouble> coef;
  int exponent;
};

Piece times(Piece piece, DoubleDouble factor) {
  for (DoubleDouble& value : piece.coef) value = normalized(value * factor);
  return piece;
}

// A quarter turn of each harmonic, forwards for a derivative and backwards for an integral.
Piece turned(Piece piece, DoubleDouble period, bool forwards) {
  for (std::size_t j = 0; j < piece.coef.size(); j += 2) {
    const DoubleDouble rate = kTwoPi * (static_cast<double>(j) / 2 + 1) / period;
    const DoubleDouble factor = forwards ? rate : to_dd(-1) / rate;
    const DoubleDouble sine = piece.coef[j];
    piece.coef[j] = normalized(-piece.coef[j + 1] * factor);
    piece.coef[j + 1] = normalized(sine * factor);
  }
  return piece;
}

// The integral of B-spline j over all x.
DoubleDouble spline_area(const SplineBasis& spline, std::size_t j) {
  const std::size_t order = spline.degree() + 1;
  return two_sum(spline.knot(j + order), -spline.knot(j)) / to_dd(static_cast<double>(order));
}

Piece differentiated(const Piece& piece) {
  if (const auto* const waves = piece.as<FourierBasis>())
    return turned(piece, waves->period(), true);
  if (const auto* const curve = piece.as<PiecewiseBasis>())
    return {curve->derivative(), {{}, scaled(piece.coef[1], curve->knots().x_scale)}};
  if (const auto* const spline = piece.as<SplineBasis>()) {
    if (spline->degree() == 0) return times(piece, {});
    const auto lower = std::make_shared<SplineBasis>(*spline, spline->degree() - 1);
    std::vector<DoubleDouble> coef(lower->terms());
    for (std::size_t j = 0; j < coef.size(); ++j)
      coef[j] = (piece.coef[j + 1] - piece.coef[j]) / spline_area(*lower, j);
    return {lower, coef};
  }
  const NewtonPolynomial newton(piece);
  if (newton.coef.size() == 1) return times(piece, {});
  return times(newton.with(newton_derivative(newton.form(), newton.coef)),
               to_dd(newton.form().x_scale));
}

Piece integrated(const Piece& piece) {
  if (const auto* const waves = piece.as<FourierBasis>())
    return turned(piece, waves->period(), false);
  if (const auto* const curve = piece.as<PiecewiseBasis>())
    return {curve->integral(rounded(piece.coef[0]), rounded(piece.coef[1])),
            {{}, to_dd(1 / curve->knots().x_scale)}};
  if (const auto* const spline = piece.as<SplineBasis>()) {
    std::vector<DoubleDouble> coef(piece.coef.size() + 1);
    for (std::size_t j = 0; j < piece.coef.size(); ++j)
      coef[j + 1] = coef[j] + piece.coef[j] * spline_area(*spline, j);
    return {std::make_shared<SplineBasis>(*spline, spline->degree() + 1), coef};
  }
  const NewtonPolynomial newton(piece);
  return times(newton.with(newton_integral(newton.form(), newton.coef)),
               to_dd(1 / newton.form().x_scale));
}

}  // namespace

CurveState derivative(const CurveState& curve) {
  curve.require_pieces("differentiate");
  std::vector<Piece> pieces = curve.pieces;
  for (Piece& piece : pieces) piece = times(differentiated(piece), to_dd(curve.axis().unit));
  CurveState result = curve.with(std::move(pieces), curve.solution.y_exponent);
  result.steps.emplace_back();
  return result;
}

CurveState integral(const CurveState& curve, double start) {
  curve.require_pieces("integrate");
  std::vector<Piece> pieces = curve.pieces;
  for (Piece& piece : pieces) piece = times(integrated(piece), to_dd(1) / to_dd(curve.axis().unit));
  const auto has_constant = [](const Piece& piece) { return piece.basis->constant().has_value(); };
  if (std::ranges::none_of(pieces, has_constant))
    pieces.push_back(
        {std::make_shared<NewtonBasis>(0, true, 0, curve.solution.box[0], curve.axis()),
         {DoubleDouble{}}});
  CurveState result = curve.with(std::move(pieces), curve.solution.y_exponent);
  const Execution execution;
  ParallelFor runner(execution);
  result.steps.emplace_back(start);
  // Once for each half of a double-double.
  for (int half = 0; half < 2; ++half) {
    const double step = result.residuals({&start, 1}, {}, runner)[0];
    Piece& level = *std::ranges::find_if(result.pieces, has_constant);
    level.basis->constant().value().add(
        to_dd(times_power_of_two(step, -result.solution.y_exponent)), level.coef);
    result = result.with(result.pieces, result.solution.y_exponent);
  }
  return result;
}

std::vector<double> slopes(const CurveState& curve, std::span<const double> x,
                           ParallelFor& runner) {
  if (curve.pieces.empty()) return slopes_by_differences(curve, x, runner);
  std::vector<double> values = derivative(curve).residuals(x, {}, runner);
  for (double& value : values) value = 0 - value;
  return values;
}

}  // namespace leastwise::detail
