#include "stream/adaptive_basis.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "model/terms.hpp"

namespace leastwise::detail {
namespace {

// Leja points of [−1, 1], by halving angles on the circle (Calvi and Manh, 2011), the middle first.
std::vector<double> unit_nodes(std::size_t count) {
  std::vector<double> nodes{0, 1, -1};
  std::vector<double> angles{0, std::numbers::pi, std::numbers::pi / 2};
  for (std::size_t k = 2; nodes.size() < count; ++k) {
    angles.insert(angles.end(), {angles[k] / 2, angles[k] / 2 + std::numbers::pi});
    nodes.insert(nodes.end(), {std::cos(angles[k] / 2), -std::cos(angles[k] / 2)});
  }
  return nodes;
}

std::shared_ptr<const NewtonBasis> axis_over(Range range, const Axis& axis, std::size_t degree,
                                             bool intercept) {
  const double farthest = Range{range.min + axis.origin, range.max + axis.origin}.magnitude();
  const double radius = std::max({range.max / 2 - range.min / 2, farthest * 0x1p-70, 0x1p-1020});
  const int exponent = exponent_above(radius);
  const double scale = power_of_two(-exponent);
  auto basis = std::make_shared<NewtonBasis>(degree, intercept, exponent, range, axis);
  const std::vector<double> nodes = unit_nodes(degree);
  const double growth = std::log2(radius * scale / 2);  // of the terms, with each step
  std::size_t step = 0;
  if (!intercept && degree > 0) {
    basis->set_step(step++, -axis.origin * scale,
                    power_of_two(exponent - exponent_above(std::max(farthest, radius))));
  }
  for (int k = 0; step < degree; ++step, ++k) {
    const double node = (range.min / 2 + range.max / 2) * scale +
                        radius * scale * nodes[static_cast<std::size_t>(k)];
    basis->set_step(
        step, node,
        power_of_two(static_cast<int>(std::round(k * growth) - std::round((k + 1) * growth))));
  }
  return basis;
}

// Row j has the coefficients of term j of `to` on the terms of `from`. Multiplying old term i by
// the new step's factor gives a multiple of itself and a multiple of old term i + 1.
std::vector<std::vector<DoubleDouble>> change_of_axis(const NewtonBasis& from,
                                                      const NewtonBasis& to) {
  const NewtonForm old = from.form();
  const NewtonForm form = to.form();
  const double ratio = form.x_scale / old.x_scale;
  const DoubleDouble move = scaled(two_sum(from.axis().origin, -to.axis().origin), form.x_scale);
  std::vector<std::vector<DoubleDouble>> rows{{to_dd(1)}};
  for (std::size_t j = 0; j < form.degree; ++j) {
    std::vector<DoubleDouble> next(j + 2);
    for (std::size_t i = 0; i <= j; ++i) {
      const DoubleDouble share = scaled(rows[j][i], form.scales[j]);
      const DoubleDouble gap =
          normalized(sloppy_add(two_sum(old.nodes[i] * ratio, -form.nodes[j]), move));
      next[i] = next[i] + share * gap;
      next[i + 1] = scaled(share, ratio / old.scales[i]);
    }
    rows.push_back(std::move(next));
  }
  return rows;
}

// Calls `visit(divisor, factor)` on each monomial whose powers are at most those of `monomial`.
template <class Changes, class Visit>
void for_each_divisor(std::span<const Power> rest, const Changes& changes, Monomial& divisor,
                      DoubleDouble factor, const Visit& visit) {
  if (rest.empty()) return visit(divisor, factor);
  const auto [input, exponent] = rest.front();
  for (std::size_t power = 0; power <= exponent; ++power) {
    const DoubleDouble share = changes[input][exponent][power];
    if (share.hi == 0) continue;
    if (power > 0) divisor.push_back({input, power});
    for_each_divisor(rest.subspan(1), changes, divisor, normalized(factor * share), visit);
    if (power > 0) divisor.pop_back();
  }
}

// Banded terms stay as they are. A constant that is no dense term goes to the column of ones.
void express_composite(const CompositeBasis& to, const CompositeBasis& from,
                       std::vector<Triplet>& change) {
  const Layout layout = to.layout();
  std::map<Term, std::size_t> columns;
  for (std::size_t local = 0; local < layout.local_terms; ++local) {
    if (local < layout.band)
      change.push_back({local, local, to_dd(1)});
    else
      columns.emplace(to.internal_terms()[layout.term(0, local)], local);
  }
  columns.emplace(Term(), layout.local_terms);
  std::vector<std::vector<std::vector<DoubleDouble>>> changes;
  for (std::size_t local = layout.band; local < layout.local_terms; ++local) {
    Term members;
    Monomial monomial;
    for (const Factor& factor : to.internal_terms()[layout.term(0, local)]) {
      if (!factor.is_power) {
        members.push_back(factor);
        continue;
      }
      monomial.push_back({factor.source, factor.index});
      changes.resize(std::max(changes.size(), factor.source + 1));
      if (changes[factor.source].empty())
        changes[factor.source] = change_of_axis(*from.axis(factor.source), *to.axis(factor.source));
    }
    Monomial start;
    for_each_divisor(
        monomial, changes, start, to_dd(1), [&](const Monomial& divisor, DoubleDouble factor) {
          Term term = members;
          for (const auto [input, exponent] : divisor) term.push_back({true, input, exponent});
          if (const auto found = columns.find(term); found != columns.end())
            change.push_back({local, divisor == monomial ? local : found->second, factor});
        });
  }
}

}  // namespace

AdaptiveBasis::AdaptiveBasis(const Model& model, const FitSpec& spec, Range x_range,
                             const AxisSource& source)
    : basis_(assemble_basis(model, spec.inputs, spec.units, x_range, source)) {
  basis_->list_axes(axes_);
  composite_ = dynamic_cast<const CompositeBasis*>(basis_.get());
  if (composite_ != nullptr) return;
  std::size_t column = 0;
  std::size_t axis = 0;
  for (; column < basis_->layout().band; ++column) fixed_columns_.push_back(column);
  for (const Model::Part& part : model.parts()) {
    if (const auto* const polynomial = std::get_if<Polynomial>(&part)) {
      const std::size_t axes = polynomial->degree() == 0 ? 1 : spec.inputs;
      const std::size_t terms = Model(*polynomial).terms(spec.inputs);
      polynomials_.push_back({*polynomial, column, terms, axis, axes});
      column += terms;
      axis += axes;
    } else if (const auto* const fourier = std::get_if<Fourier>(&part)) {
      for (std::size_t k = 0; k < 2 * fourier->harmonics(); ++k) fixed_columns_.push_back(column++);
    } else if (std::holds_alternative<Function>(part)) {
      function_columns_.push_back(column++);
    }
  }
}

AxisSource AdaptiveBasis::spread_over(const Box& box, const FitSpec& spec) {
  return each_axis(spec.inputs, [&](std::size_t input, std::size_t degree, bool intercept) {
    return axis_over(box[input], spec.units.axis(input), degree, intercept);
  });
}

AxisSource AdaptiveBasis::user_powers(const Box& box, const FitSpec& spec) {
  return each_axis(spec.inputs, [&](std::size_t input, std::size_t degree, bool intercept) {
    const Axis axis = spec.units.axis(input);
    const int exponent = exponent_above(box[input].magnitude() + std::abs(axis.origin));
    return std::make_shared<NewtonBasis>(degree, intercept, exponent, box[input], axis);
  });
}

// Within this margin, no term grows more than about thirtyfold.
bool AdaptiveBasis::is_outgrown_by(const Box& box) const {
  const auto is_outgrown = [&](std::size_t axis, std::size_t input) {
    const auto degree = static_cast<double>(axes_[axis]->form().degree);
    const Range laid = axes_[axis]->x_range();
    const double margin = (laid.max / 2 - laid.min / 2) * (8 / (degree * degree + 3));
    return degree > 0 && !Range{laid.min - margin, laid.max + margin}.contains(box[input]);
  };
  for (std::size_t input = 0; composite_ != nullptr && input < axes_.size(); ++input) {
    if (is_outgrown(input, input)) return true;
  }
  for (const PolynomialPart& part : polynomials_) {
    for (std::size_t input = 0; input < part.axes; ++input) {
      if (is_outgrown(part.first_axis + input, input)) return true;
    }
  }
  return false;
}

void AdaptiveBasis::express_in(const AdaptiveBasis& other, std::vector<Triplet>& change) const {
  if (composite_ != nullptr) return express_composite(*composite_, *other.composite_, change);
  for (const std::size_t column : fixed_columns_) change.push_back({column, column, to_dd(1)});
  for (std::size_t k = 0; k < polynomials_.size(); ++k) {
    const PolynomialPart& part = polynomials_[k];
    const PolynomialPart& old = other.polynomials_[k];
    std::size_t column = part.first_column;
    if (this == &other) {
      for (; column < part.first_column + part.terms; ++column)
        change.push_back({column, column, to_dd(1)});
      continue;
    }
    std::vector<std::vector<std::vector<DoubleDouble>>> changes;
    changes.reserve(part.axes);
    for (std::size_t input = 0; input < part.axes; ++input) {
      changes.push_back(
          change_of_axis(*other.axes_[old.first_axis + input], *axes_[part.first_axis + input]));
    }
    std::map<Monomial, std::size_t> old_columns;
    for (Monomial& monomial : monomials(old.polynomial, old.axes)) {
      old_columns.emplace(std::move(monomial), old.first_column + old_columns.size());
    }
    for (const Monomial& monomial : monomials(part.polynomial, part.axes)) {
      Monomial start;
      for_each_divisor(
          monomial, changes, start, to_dd(1), [&](const Monomial& divisor, DoubleDouble factor) {
            // Without an intercept no term has a share of the constant.
            if (const auto found = old_columns.find(divisor); found != old_columns.end()) {
              change.push_back({column, found->second, factor});
            }
          });
      ++column;
    }
  }
}

}  // namespace leastwise::detail
