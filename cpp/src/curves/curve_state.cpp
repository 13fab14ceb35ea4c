#include "curves/curve_state.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "bases/composite_basis.hpp"
#include "bases/concatenated_basis.hpp"
#include "bases/piecewise_basis.hpp"
#include "bases/spline_basis.hpp"
#include "leastwise/errors.hpp"
#include "model/terms.hpp"
#include "predict/evaluate.hpp"
#include "support/format.hpp"

namespace leastwise::detail {
namespace {

std::vector<DoubleDouble> with_origin(const Solution& solution) {
  std::vector<DoubleDouble> coef = solution.coef;
  solution.add_origin(coef);
  return coef;
}

// None if there are products, categories or two splines. A spline comes first.
std::vector<Piece> pieces_of(const CompositeBasis& basis, const Solution& solution,
                             const Units& units) {
  std::map<std::size_t, Piece> of_families;
  const NewtonBasis* const powers = basis.axis(0);
  Piece polynomial{powers == nullptr
                       ? std::make_shared<NewtonBasis>(0, true, 0, solution.box[0], units.axis(0))
                       : std::shared_ptr<const Basis>(solution.basis, powers),
                   {}};
  for (std::size_t j = 0; j < solution.terms(); ++j) {
    const Term& term = basis.internal_terms()[j];
    const bool is_member = !term.empty() && !term[0].is_power;
    if (term.size() > 1 ||
        (is_member && std::holds_alternative<Categorical>(basis.families()[term[0].source].part)))
      return {};
    Piece& piece = is_member ? of_families[term[0].source] : polynomial;
    if (!piece.basis) piece.basis = basis_of(basis.families()[term[0].source], units);
    piece.coef.resize(piece.basis->terms());
    piece.coef[term.empty() ? 0 : term[0].index] = solution.coef[j];
  }
  std::vector<Piece> pieces;
  for (const auto& [family, piece] : of_families)
    pieces.insert(piece.has_knots() ? pieces.begin() : pieces.end(), piece);
  if (!polynomial.coef.empty()) pieces.push_back(std::move(polynomial));
  return pieces.size() > 1 && pieces[1].has_knots() ? std::vector<Piece>() : pieces;
}

}  // namespace

bool Piece::has_knots() const {
  return as<SplineBasis>() != nullptr || as<PiecewiseBasis>() != nullptr;
}

bool Piece::has_tails() const {
  const auto* const spline = as<SplineBasis>();
  return spline != nullptr ? spline->has_tails() : has_knots();
}

std::size_t Piece::degree() const {
  if (const auto* const spline = as<SplineBasis>()) return spline->degree();
  if (const auto* const curve = as<PiecewiseBasis>()) return curve->degree();
  return coef.size() - (basis->is_full_polynomial() ? 1 : 0);
}

std::vector<double> Piece::knots() const {
  std::vector<double> found;
  if (const auto* const spline = as<SplineBasis>()) {
    for (std::size_t i = spline->degree(); i <= coef.size(); ++i) found.push_back(spline->knot(i));
  } else if (const auto* const curve = as<PiecewiseBasis>()) {
    std::ranges::transform(curve->knots().all, std::back_inserter(found), &Knot::x);
  }
  return found;
}

CurveState::CurveState(const Fit& of)
    : CurveState(of, with_origin(of.state().solution), of.state().solution.y_exponent) {}

CurveState::CurveState(const Fit& of, std::vector<DoubleDouble> coef, int y_exponent)
    : fit(of), y_quantity(of.state().units.y.quantity), range(of.state().solution.box[0]) {
  if (fit.inputs() != 1)
    throw InputError(text("this needs a curve of one input, but the fit has ", fit.inputs()));
  const Solution& fitted = fit.state().solution;
  solution.basis = fitted.basis;
  solution.box = fitted.box;
  solution.y_exponent = y_exponent;
  solution.coef = std::move(coef);
  fit.state().require_listed_terms("a curve");
  if (!solution.basis->functions().empty()) return;
  if (const auto* const composite = dynamic_cast<const CompositeBasis*>(solution.basis.get())) {
    pieces = pieces_of(*composite, solution, fit.state().units);
    return;
  }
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
  if (solution.basis->functions().empty())
    throw InputError(text("cannot ", action, " a model with products, categories or two splines"));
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

Range CurveState::domain() const {
  if (!pieces.empty() && !pieces[0].has_tails()) {
    if (const auto* const spline = pieces[0].as<SplineBasis>()) return spline->ends();
  }
  for (const Model::Part& part : fit.model().parts()) {
    if (const auto* const spline = std::get_if<Spline>(&part))
      return SplineBasis(*spline, axis()).ends();
  }
  return {-kInfinity, kInfinity};
}

std::vector<double> CurveState::read(const View& x) const {
  std::vector<double> values(x.size());
  axis().adapt(x).read(0, x.size(), values.data());
  return values;
}

Rows CurveState::rows_at(const Inputs& x) const {
  Rows rows = Rows::of_points(x);
  rows.units = &fit.state().units;
  return rows;
}

std::vector<double> CurveState::where_defined(
    std::span<const double> x,
    const std::function<std::vector<double>(std::size_t, std::size_t)>& evaluate) const {
  const auto attempt = [&](std::size_t first, std::size_t count) -> std::vector<double> {
    try {
      return evaluate(first, count);
    } catch (const std::exception&) {
      const auto is_inside = [&](double at) { return solution.box[0].contains({at, at}); };
      if (std::ranges::all_of(x.subspan(first, count), is_inside)) throw;
      return {};
    }
  };
  std::vector<double> values = attempt(0, x.size());
  for (std::size_t i = values.size(); i < x.size(); ++i) {
    const std::vector<double> one = attempt(i, 1);
    values.push_back(one.empty() ? kNan : one[0]);
  }
  return values;
}

std::vector<double> CurveState::residuals(std::span<const double> x, std::span<const double> levels,
                                          ParallelFor& runner) const {
  const Inputs points = x;
  Rows rows = rows_at(points);
  if (!levels.empty()) rows.y = levels;
  std::vector<double> values(x.size());
  detail::residuals(solution, rows, values, runner);
  return values;
}

}  // namespace leastwise::detail
