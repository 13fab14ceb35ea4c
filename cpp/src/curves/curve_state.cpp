#include "curves/curve_state.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "bases/concatenated_basis.hpp"
#include "leastwise/errors.hpp"
#include "predict/evaluate.hpp"
#include "support/format.hpp"

namespace leastwise::detail {

CurveState::CurveState(const Fit& of) : fit(of), y_quantity(of.state().units.y.quantity) {
  if (fit.inputs() != 1)
    throw InputError(text("this needs a curve of one input, but the fit has ", fit.inputs()));
  const Solution& fitted = fit.state().solution;
  solution.basis = fitted.basis;
  solution.box = fitted.box;
  solution.y_exponent = fitted.y_exponent;
  fitted.add_origin(solution.coef = fitted.coef);
  if (!solution.basis->functions().empty()) return;
  const auto* const sum = dynamic_cast<const ConcatenatedBasis*>(solution.basis.get());
  if (sum == nullptr) {
    pieces.push_back({solution.basis, solution.coef});
    return;
  }
  auto first = solution.coef.begin();
  for (const auto& part : sum->parts()) {
    const auto end = first + static_cast<std::ptrdiff_t>(part->terms());
    pieces.push_back({part, {std::exchange(first, end), end}});
  }
}

CurveState CurveState::with(std::vector<Piece> new_pieces, int y_exponent) const {
  double largest = 0;
  for (const Piece& piece : new_pieces) {
    for (const DoubleDouble value : piece.coef) largest = std::max(largest, std::abs(value.hi));
  }
  // Repeated derivatives would otherwise drift out of range.
  const int shift = largest > 0 ? exponent_above(largest) : 0;
  CurveState other = *this;
  other.y_quantity = Quantity::kNumber;
  other.solution.y_exponent = y_exponent + shift;
  other.solution.coef.clear();
  std::vector<std::shared_ptr<const Basis>> parts;
  for (Piece& piece : new_pieces) {
    for (DoubleDouble& value : piece.coef)
      other.solution.coef.push_back(value = scaled(value, power_of_two(-shift)));
    parts.push_back(piece.basis);
  }
  other.solution.basis = parts.size() == 1
                             ? parts[0]
                             : std::make_shared<ConcatenatedBasis>(parts, std::vector<Function>());
  other.pieces = std::move(new_pieces);
  return other;
}

void CurveState::require_pieces(const char* action) const {
  if (!pieces.empty()) return;
  throw InputError(text("cannot ", action, " the term ", solution.basis->functions()[0].name(),
                        ", since only its values are known"));
}

std::vector<double> CurveState::in_units(std::span<const DoubleDouble> coef) const {
  std::vector<double> values(coef.size());
  std::ranges::transform(coef, values.begin(), [&](DoubleDouble value) {
    return times_power_of_two(rounded(value), solution.y_exponent);
  });
  return values;
}

std::vector<double> CurveState::residuals(std::span<const double> x, std::span<const double> levels,
                                          ParallelFor& runner) const {
  const Inputs points = x;
  Rows rows = Rows::of_points(points);
  if (!levels.empty()) rows.y = levels;
  std::vector<double> values(x.size());
  detail::residuals(solution, rows, values, runner);
  return values;
}

}  // namespace leastwise::detail
