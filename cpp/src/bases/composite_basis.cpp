#include "bases/composite_basis.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "bases/dense_basis.hpp"
#include "bases/fourier_basis.hpp"
#include "bases/indicator_basis.hpp"
#include "bases/spline_basis.hpp"
#include "model/terms.hpp"

namespace leastwise::detail {
namespace {

Block from_input(Block block, std::size_t input) {
  block.x = block.x.subspan(input, 1);
  return block;
}

// Plain powers of the user's x, up to a factor.
std::shared_ptr<const NewtonBasis> powers_about_zero(const NewtonBasis& like) {
  const Range range = like.x_range();
  const double size =
      Range{range.min + like.axis().origin, range.max + like.axis().origin}.magnitude();
  return std::make_shared<NewtonBasis>(like.form().degree, true,
                                       size > 0 && size < kInfinity ? exponent_above(size) : 0,
                                       range, like.axis());
}

}  // namespace

std::shared_ptr<const Basis> basis_of(const Family& family, const Units& units) {
  if (const auto* const fourier = std::get_if<Fourier>(&family.part)) {
    const Axis axis = units.axis(family.input);
    axis.check_parameter("the period", fourier->quantity(), Quantity::kDuration, units.unit_given);
    return std::make_shared<FourierBasis>(*fourier, Range{0, 0}, axis);
  }
  if (std::holds_alternative<Categorical>(family.part))
    return std::make_shared<IndicatorBasis>(family.size);
  return spline_basis(family, units);
}

CompositeBasis::CompositeBasis(const Model& model, std::size_t inputs, const Units& units,
                               const AxisSource& source)
    : axes_(inputs), is_centred_(inputs), axis_columns_(inputs) {
  const Expansion expansion = expand(model, inputs);
  if (expansion.terms.empty())
    throw InputError("the model has no terms, apart from any that are absorbed");
  families_ = expansion.families;
  if (const Absorbed* const absorbed = absorbed_in(model)) absorbed_ = *absorbed;
  order_terms(expansion, units);
  choose_axes(source);
  plan_columns(units);
}

CompositeBasis::CompositeBasis(const CompositeBasis& other, std::vector<Term> terms,
                               const Units& units)
    : families_(other.families_),
      terms_(std::move(terms)),
      layout_{terms_.size()},
      axes_(other.axes_),
      axis_columns_(axes_.size()) {
  plan_columns(units);
}

void CompositeBasis::plan_columns(const Units& units) {
  for (std::size_t input = 0; input < axes_.size(); ++input) {
    if (axes_[input])
      axis_columns_[input] =
          std::exchange(scratch_columns_, scratch_columns_ + axes_[input]->scratch_columns());
  }
  std::map<Term, std::size_t> known;
  for (const Term& term : std::span(terms_).subspan(banded_terms()))
    term_columns_.push_back(term.empty() ? 0 : column_of(term, units, known));
}

// The terms that add up to one come first.
void CompositeBasis::order_terms(const Expansion& expansion, const Units& units) {
  const std::size_t count = expansion.terms.size();
  const std::optional<std::size_t> leading = absorbed_ ? std::nullopt : expansion.leading_family();
  positions_ = leading ? expansion.positions_of(*leading) : expansion.constant_terms();
  layout_ = {count};
  if (leading) {
    band_ = basis_of(families_[*leading], units);
    band_input_ = families_[*leading].input;
    layout_ = band_->layout();
    layout_.local_terms += count - positions_.size();
    scratch_columns_ = band_->scratch_columns();
    band_stands_for_one_ = positions_[0] == count;
    if (band_stands_for_one_)
      positions_[0] = static_cast<std::size_t>(std::ranges::find(expansion.terms, Term()) -
                                               expansion.terms.begin());
  }
  if (!positions_.empty()) constant_ = {0, positions_.size(), to_dd(1)};
  std::vector<bool> is_placed(count);
  for (const std::size_t position : positions_) is_placed[position] = true;
  for (std::size_t position = 0; position < count; ++position) {
    if (!is_placed[position]) positions_.push_back(position);
  }
  for (const std::size_t position : positions_)
    std::ranges::sort(terms_.emplace_back(expansion.terms[position]));
  if (leading) terms_[0] = {{false, *leading, 0}};
}

void CompositeBasis::choose_axes(const AxisSource& source) {
  AxisDegrees wanted{std::vector<std::size_t>(axes_.size()), true};
  for (const Term& term : terms_) {
    for (const auto [is_power, input, exponent] : term) {
      if (is_power) wanted.degrees[input] = std::max(wanted.degrees[input], exponent);
    }
  }
  if (wanted.greatest() > 0) given_axes_ = source(wanted);
  for (std::size_t input = 0; input < axes_.size(); ++input) {
    if (wanted.degrees[input] == 0) continue;
    const std::optional<std::vector<Fibre>> fibres = fibres_of(input);
    is_centred_[input] = fibres.has_value();
    if (fibres) std::ranges::copy(*fibres, std::back_inserter(fibres_));
    axes_[input] = fibres ? given_axes_[input] : powers_about_zero(*given_axes_[input]);
  }
}

// Nothing if some power lacks a lower one, comes twice, or multiplies a smooth, whose penalty is on
// the user's own terms.
std::optional<std::vector<CompositeBasis::Fibre>> CompositeBasis::fibres_of(
    std::size_t input) const {
  std::map<Term, std::map<std::size_t, std::size_t>> found;
  for (std::size_t j = 0; j < terms_.size(); ++j) {
    Term others = terms_[j];
    const auto power = std::ranges::find_if(
        others, [&](const Factor& factor) { return factor.is_power && factor.source == input; });
    if (power == others.end()) continue;
    if (std::ranges::any_of(others, [&](const Factor& factor) {
          return !factor.is_power && std::holds_alternative<Smooth>(families_[factor.source].part);
        }))
      return std::nullopt;
    const std::size_t exponent = power->index;
    others.erase(power);
    if (!found[others].emplace(exponent, j).second) return std::nullopt;
  }
  for (std::size_t j = 0; j < terms_.size(); ++j) {
    if (const auto base = found.find(terms_[j]); base != found.end()) base->second.emplace(0, j);
  }
  std::vector<Fibre> fibres;
  for (auto& [others, members] : found) {
    if (others.empty() && (constant_ || absorbed_)) members.emplace(0, terms_.size());
    if (members.rbegin()->first + 1 != members.size()) return std::nullopt;
    Fibre& fibre = fibres.emplace_back(Fibre{input, {}});
    for (const auto& member : members) fibre.terms.push_back(member.second);
  }
  return fibres;
}

// Plans the work that gives a term, and returns its scratch column.
std::size_t CompositeBasis::column_of(const Term& term, const Units& units,
                                      std::map<Term, std::size_t>& known) {
  if (const auto found = known.find(term); found != known.end()) return found->second;
  if (term.size() > 1) {
    const std::size_t left = column_of(Term(term.begin(), term.end() - 1), units, known);
    const std::size_t right = column_of({term.back()}, units, known);
    multiplications_.push_back({left, right, scratch_columns_});
    return known[term] = scratch_columns_++;
  }
  const auto [is_power, source, index] = term[0];
  if (is_power) return axis_columns_[source] + index;
  if (const auto found = std::ranges::find(members_, source, &Members::family);
      found != members_.end())
    return found->first + index;
  const Family& family = families_[source];
  Members& members =
      members_.emplace_back(Members{source, family.input, scratch_columns_, nullptr});
  if (const auto* const function = std::get_if<Function>(&family.part)) {
    members.column = axes_.size() + functions_.size();
    functions_.push_back(*function);
  } else if (!std::holds_alternative<Categorical>(family.part)) {
    members.basis = basis_of(family, units);
    if (family.is_partition()) members.basis = std::make_shared<DenseBasis>(members.basis);
  }
  scratch_columns_ += members.basis ? members.basis->scratch_columns() : family.size;
  return members.first + index;
}

void CompositeBasis::locate(const Block& block, std::uint32_t* cells) const {
  if (band_) band_->locate(from_input(block, band_input_), cells);
}

void CompositeBasis::check_domain(const Block& block) const {
  for (const Members& members : members_) {
    if (members.basis) {
      members.basis->check_domain(from_input(block, members.column));
    } else if (members.column < axes_.size()) {
      check_levels(block, members.column, families_[members.family].size);
    }
  }
  for (std::size_t k = 0; absorbed_ && k < absorbed_->columns.size(); ++k)
    check_levels(block, absorbed_->columns[k], absorbed_->levels[k]);
}

void CompositeBasis::fill_members(const Members& members, const Points& points,
                                  DdMatrixView scratch) const {
  const std::size_t size = families_[members.family].size;
  const double* const values = points.columns[members.column];
  if (members.basis) {
    std::vector<DesignColumn> unused(size);
    return members.basis->fill({points.rows, 0, {&values, 1}}, scratch, unused);
  }
  for (std::size_t k = 0; k < size; ++k) {
    const DdMatrixView column = columns_from(scratch, k);
    std::fill_n(column.hi, round_up(points.rows, kMaxLanes), 0.0);
    if (column.lo != nullptr) std::fill_n(column.lo, round_up(points.rows, kMaxLanes), 0.0);
  }
  if (members.column >= axes_.size()) {
    std::copy_n(values, points.rows, scratch.hi);
    return;
  }
  for (std::size_t i = 0; i < points.rows; ++i)
    scratch.hi[static_cast<std::size_t>(values[i]) * scratch.stride + i] = 1;
}

void CompositeBasis::fill(const Points& points, DdMatrixView scratch,
                          std::span<DesignColumn> out) const {
  if (band_)
    band_->fill({points.rows, points.cell, points.columns.subspan(band_input_, 1)}, scratch,
                out.first(layout_.band));
  for (std::size_t input = 0; input < axes_.size(); ++input) {
    if (axes_[input])
      kernel().newton_columns(axes_[input]->form(), points.columns[input], points.rows,
                              columns_from(scratch, axis_columns_[input]));
  }
  for (const Members& members : members_)
    fill_members(members, points, columns_from(scratch, members.first));
  for (const auto [left, right, target] : multiplications_)
    kernel().multiply_columns(columns_from(scratch, left), columns_from(scratch, right),
                              points.rows, columns_from(scratch, target));
  for (std::size_t k = 0; k < term_columns_.size(); ++k) {
    const std::span term = out.subspan(layout_.band + k, 1);
    point_at(scratch, term_columns_[k], term);
    if (terms_[banded_terms() + k].empty()) term[0] = ones_like(points.columns[0]);
  }
}

void CompositeBasis::to_user(std::span<DoubleDouble> coef, std::span<double> bounds,
                             Centres centres) const {
  DoubleDouble level{};  // of a constant that is no term
  double level_bound = 0;
  std::vector<DoubleDouble> fibre_coef;
  std::vector<double> fibre_bounds;
  for (const auto& [input, members] : fibres_) {
    const auto coef_at = [&](std::size_t j) -> DoubleDouble& {
      return j < coef.size() ? coef[j] : level;
    };
    const auto bound_at = [&](std::size_t j) -> double& {
      return j < coef.size() ? bounds[j] : level_bound;
    };
    fibre_coef.resize(members.size());
    fibre_bounds.resize(members.size());
    std::ranges::transform(members, fibre_coef.begin(), coef_at);
    std::ranges::transform(members, fibre_bounds.begin(), bound_at);
    axes_[input]->expand(0, fibre_coef, fibre_bounds, centres.empty() ? 0 : centres[input]);
    for (std::size_t k = 0; k < members.size(); ++k)
      std::tie(coef_at(members[k]), bound_at(members[k])) =
          std::pair(fibre_coef[k], fibre_bounds[k]);
  }
  // A power about zero needs only the part of its unit that is no power of two.
  for (std::size_t j = banded_terms(); j < coef.size(); ++j) {
    for (const auto [is_power, input, exponent] : terms_[j]) {
      if (!is_power || is_centred_[input] || axes_[input]->axis().unit == 1) continue;
      const double unit = axes_[input]->axis().unit;
      const double factor = unit * power_of_two(-exponent_above(unit * 0.7));
      for (std::size_t k = 0; k < exponent; ++k) {
        coef[j] = normalized(coef[j] * factor);
        bounds[j] *= factor;
      }
    }
  }
  if (!constant_) return;
  for (std::size_t j = 1; band_stands_for_one_ && j < constant_->count; ++j) {
    coef[j] = coef[j] - coef[0];
    bounds[j] += bounds[0];
  }
  for (std::size_t j = 0; j < (band_stands_for_one_ ? 1 : constant_->count); ++j) {
    coef[j] = coef[j] + level;
    bounds[j] += level_bound;
  }
}

// A term with powers and members is bounded only from above.
void CompositeBasis::describe(std::span<const double> rms, std::span<UserTerm> out) const {
  for (std::size_t j = 0; j < out.size(); ++j) {
    const bool is_one = j == 0 && band_stands_for_one_;
    const bool has_power = !terms_[j].empty() && terms_[j].back().is_power;
    out[j] = has_power || is_one ? UserTerm{0, 1, 1} : UserTerm{0, rms[j], rms[j]};
    for (const auto [is_power, source, index] :
         has_power ? std::span(terms_[j]) : std::span<const Factor>()) {
      const bool is_function =
          !is_power && std::holds_alternative<Function>(families_[source].part);
      out[j] = out[j] * (is_power ? axes_[source]->user_term(index)
                                  : UserTerm{0, 0, is_function ? std::max(rms[j], 1e-300) : 1});
    }
  }
}

// As for each kind of factor by itself: an input far from zero is rounded coarsely, and the size of
// a wave or a B-spline is one, however little of it the data see.
void CompositeBasis::rank_scales(std::span<const double> rms, std::span<RankScale> out) const {
  for (std::size_t j = 0; j < out.size(); ++j) {
    double size = rms[j];
    double coarseness = 1;
    for (const auto [is_power, source, index] : terms_[j]) {
      if (is_power && is_centred_[source]) {
        const Range range = axes_[source]->x_range();
        if (range.max > range.min)
          coarseness += std::min(range.magnitude() / (range.max - range.min), 1e15);
      } else if (!is_power && terms_[j].size() == 1 &&
                 (std::holds_alternative<Fourier>(families_[source].part) ||
                  families_[source].spline() != nullptr)) {
        size = 1;
      }
    }
    out[j] = {size, size * coarseness};
  }
}

}  // namespace leastwise::detail
