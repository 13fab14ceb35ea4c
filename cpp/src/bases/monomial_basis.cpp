#include "bases/monomial_basis.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

namespace leastwise::detail {

MonomialBasis::MonomialBasis(std::vector<Monomial> monomials,
                             std::vector<std::shared_ptr<const NewtonBasis>> axes)
    : monomials_(std::move(monomials)), axes_(std::move(axes)) {
  for (const auto& axis : axes_) {
    axis_columns_.push_back(scratch_columns_);
    scratch_columns_ += axis->scratch_columns();
  }
  // Every divisor of a monomial comes before it.
  std::map<Monomial, std::size_t> numbers{{Monomial{}, monomials_.size()}};
  std::map<std::pair<std::size_t, std::size_t>, std::vector<std::size_t>> fibres;
  for (std::size_t j = 0; j < monomials_.size(); ++j) {
    const Monomial& monomial = monomials_[j];
    numbers[monomial] = j;
    std::size_t column = 0;  // the first input's constant
    for (std::size_t factor = 0; factor < monomial.size(); ++factor) {
      Monomial others = monomial;
      others.erase(others.begin() + static_cast<std::ptrdiff_t>(factor));
      const auto [input, exponent] = monomial[factor];
      const std::size_t base = numbers.at(others);
      fibres.try_emplace({input, base}, 1, base).first->second.push_back(j);
      if (factor > 0) continue;
      column = axis_columns_[input] + exponent;
      if (others.empty()) continue;
      products_.push_back({term_columns_[base], column, scratch_columns_});
      column = scratch_columns_++;
    }
    term_columns_.push_back(column);
  }
  for (auto& [key, terms] : fibres) fibres_.push_back({key.first, std::move(terms)});
}

std::optional<Constant> MonomialBasis::constant() const {
  if (!is_full_polynomial()) return std::nullopt;
  return Constant{0, 1, to_dd(1)};
}

void MonomialBasis::fill(const Points& points, DdMatrixView scratch,
                         std::span<DesignColumn> out) const {
  for (std::size_t input = 0; input < axes_.size(); ++input) {
    kernel().newton_columns(axes_[input]->form(), points.columns[input], points.rows,
                            columns_from(scratch, axis_columns_[input]));
  }
  for (const Product& product : products_) {
    kernel().multiply_columns(columns_from(scratch, product.left),
                              columns_from(scratch, product.right), points.rows,
                              columns_from(scratch, product.target));
  }
  for (std::size_t j = 0; j < out.size(); ++j)
    point_at(scratch, term_columns_[j], out.subspan(j, 1));
}

// Expands one input at a time, along each of its fibres.
void MonomialBasis::to_user(std::span<DoubleDouble> coef, std::span<double> bounds,
                            Centres centres) const {
  std::vector<DoubleDouble> coef_space(coef.size() + 1);
  std::vector<double> bounds_space(coef.size() + 1);
  for (const Fibre& fibre : fibres_) {
    const std::span fibre_coef = std::span(coef_space).first(fibre.terms.size());
    const std::span fibre_bounds = std::span(bounds_space).first(fibre.terms.size());
    for (std::size_t power = 0; power < fibre.terms.size(); ++power) {
      const std::size_t j = fibre.terms[power];
      fibre_coef[power] = j < coef.size() ? coef[j] : DoubleDouble{};
      fibre_bounds[power] = j < coef.size() ? bounds[j] : 0;
    }
    axes_[fibre.input]->expand(0, fibre_coef, fibre_bounds,
                               centres.empty() ? 0 : centres[fibre.input]);
    for (std::size_t power = 0; power < fibre.terms.size(); ++power) {
      if (fibre.terms[power] == coef.size()) continue;
      coef[fibre.terms[power]] = fibre_coef[power];
      bounds[fibre.terms[power]] = fibre_bounds[power];
    }
  }
}

void MonomialBasis::describe(std::span<const double> /*rms*/, std::span<UserTerm> out) const {
  for (std::size_t j = 0; j < out.size(); ++j) {
    out[j] = {.exponent = 0, .least = 1, .greatest = 1};
    for (const auto [input, exponent] : monomials_[j]) {
      out[j] = out[j] * axes_[input]->user_term(exponent);
    }
  }
}

// An input far from zero is rounded coarsely beside its spread, and so is each term made from it.
void MonomialBasis::rank_scales(std::span<const double> rms, std::span<RankScale> out) const {
  std::vector<double> offset_in_spreads(axes_.size());
  for (std::size_t j = 0; j < out.size(); ++j) {
    const Monomial& monomial = monomials_[j];
    if (monomial.size() == 1 && monomial[0].exponent == 1 && rms[j] > 0) {
      const NewtonForm form = axes_[monomial[0].input]->form();
      offset_in_spreads[monomial[0].input] = std::abs(form.nodes[0]) * form.scales[0] / rms[j];
    }
    double coarseness = 1;
    for (const Power& power : monomial) coarseness += offset_in_spreads[power.input];
    out[j] = {rms[j], rms[j] * coarseness};
  }
}

}  // namespace leastwise::detail
