#include "model/expansion.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "leastwise/errors.hpp"
#include "model/smooths.hpp"
#include "model/terms.hpp"
#include "support/format.hpp"
#include "support/iota.hpp"

namespace leastwise {
namespace detail {
namespace {

// With fewer members, summing them all for each row is quicker than sorting the rows.
constexpr std::size_t kLeastBandedMembers = 16;

using Terms = std::vector<Term>;

Term product_of(Term term, const Term& other) {
  for (const Factor& factor : other) {
    const auto same = std::ranges::find_if(term, [&](const Factor& own) {
      return own.is_power && factor.is_power && own.source == factor.source;
    });
    if (same == term.end()) {
      term.push_back(factor);
      continue;
    }
    same->index += factor.index;
    if (same->index > kMaxDegree)
      throw InputError(text("degree ", same->index, " is above the limit of ", kMaxDegree));
  }
  return term;
}

// Each call gives the terms of a part of the inputs at `columns`.
class Expander {
 public:
  using Columns = std::vector<std::size_t>;

  Terms of_model(const Model& model, const Columns& columns, bool may_absorb) {
    Terms all;
    for (const Model::Part& part : model.parts()) {
      const bool is_first = std::exchange(may_absorb, false);
      if (std::holds_alternative<Absorbed>(part)) {
        if (!is_first) throw InputError("absorbed effects must be the first part of a sum");
        continue;
      }
      const auto* const composite = std::get_if<Composite>(&part);
      std::ranges::move(composite != nullptr ? of_composite(*composite, columns, is_first)
                                             : of_part(part, columns),
                        std::back_inserter(all));
    }
    return all;
  }

  std::vector<Family> families;

 private:
  Terms of_part(Model::Part part, const Columns& columns) {
    Terms all;
    if (const auto* const polynomial = std::get_if<Polynomial>(&part)) {
      for (const Monomial& monomial : monomials(*polynomial, columns.size())) {
        Term& term = all.emplace_back();
        for (const auto [input, exponent] : monomial)
          term = product_of(term, {{true, columns[input], exponent}});
      }
      return all;
    }
    if (auto* const function = std::get_if<Function>(&part)) {
      Columns own = function->columns().empty() ? iota(columns.size()) : function->columns();
      for (std::size_t& column : own) column = columns.at(column);
      *function = function->of_columns(std::move(own));
    }
    const auto is_same = [&](const Family& family) {
      return family.input == columns[0] && family.part == part;
    };
    const auto family =
        static_cast<std::size_t>(std::ranges::find_if(families, is_same) - families.begin());
    if (family == families.size())
      families.push_back({part, columns[0], Model(std::vector{part}).terms(1)});
    for (std::size_t k = 0; k < families[family].size; ++k) all.push_back({{false, family, k}});
    return all;
  }

  Terms of_composite(const Composite& composite, const Columns& columns, bool is_first) {
    const auto& [kind, models, positions] = composite;
    if (kind == Composite::Kind::kOfColumns) {
      Columns own = positions;
      for (std::size_t& column : own) column = columns[column];
      return own.empty() ? Terms() : of_model(models[0], own, false);
    }
    Terms all = of_model(models[0], columns, is_first && kind >= Composite::Kind::kWithout);
    for (const Model& model : std::span(models).subspan(1)) {
      const Terms left = std::exchange(all, {});
      const Terms right = of_model(model, columns, false);
      const bool is_reversed = kind == Composite::Kind::kReversedProduct;
      for (std::size_t k = 0; k < left.size() * right.size(); ++k) {
        all.push_back(product_of(left[is_reversed ? k % left.size() : k / right.size()],
                                 right[is_reversed ? k / left.size() : k % right.size()]));
      }
    }
    Terms kept;
    for (std::size_t j = 0; j < all.size(); ++j) {
      if (!std::ranges::binary_search(positions, j)) kept.push_back(std::move(all[j]));
    }
    return kept;
  }
};

std::vector<std::string> names_of_members(const Expansion& expansion, const Family& family,
                                          const std::vector<std::string>& inputs) {
  const std::string& input = inputs[family.input];
  if (const auto* const categorical = std::get_if<Categorical>(&family.part)) {
    std::vector<std::string> names = categorical->levels();
    for (std::string& name : names) name = text(name_of_power(input, 1, false), '[', name, ']');
    return names;
  }
  if (std::holds_alternative<Smooth>(family.part)) return names_of_smooth(input, family.size);
  std::vector<std::string> names = Model(std::vector{family.part}).names({input});
  const auto* const fourier = std::get_if<Fourier>(&family.part);
  const auto has_other_period = [&](const Family& other) {
    return &other != &family && other.input == family.input &&
           other.part.index() == family.part.index();
  };
  for (std::string& name : names) {
    if (fourier != nullptr && std::ranges::any_of(expansion.families, has_other_period))
      name += period_suffix(*fourier);
    if (inputs.size() > 1 && !std::holds_alternative<Function>(family.part))
      name += text('(', input, ')');
  }
  return names;
}

}  // namespace

Expansion expand(const Model& model, std::size_t inputs) {
  static_cast<void>(model.terms(inputs));
  Expander expander;
  Terms terms = expander.of_model(model, iota(inputs), true);
  return {std::move(expander.families), std::move(terms)};
}

std::size_t least_inputs(const Model& model) {
  std::size_t least = 1;
  for (const Model::Part& part : model.parts()) {
    if (const auto* const polynomial = std::get_if<Polynomial>(&part))
      least = std::max(least, polynomial->degrees().size());
    const auto* const composite = std::get_if<Composite>(&part);
    if (composite == nullptr) continue;
    if (composite->kind == Composite::Kind::kOfColumns) {
      for (const std::size_t column : composite->positions) least = std::max(least, column + 1);
    } else {
      for (const Model& inner : composite->models) least = std::max(least, least_inputs(inner));
    }
  }
  return least;
}

std::vector<std::string> Expansion::names(const std::vector<std::string>& inputs) const {
  std::vector<std::vector<std::string>> members(families.size());
  std::ranges::transform(families, members.begin(), [&](const Family& family) {
    return names_of_members(*this, family, inputs);
  });
  std::vector<std::string> all(terms.size());
  for (std::size_t j = 0; j < terms.size(); ++j) {
    for (const auto [is_power, source, index] : terms[j]) {
      all[j] += all[j].empty() ? "" : "*";
      all[j] += is_power ? name_of_power(inputs[source], index, terms[j].size() == 1)
                         : members[source][index];
    }
    if (terms[j].empty()) all[j] += '1';
  }
  return all;
}

// They are all the products of some partitions.
std::vector<std::size_t> Expansion::constant_terms() const {
  std::map<std::set<std::size_t>, std::map<Term, std::size_t>> products;
  for (std::size_t j = 0; j < terms.size(); ++j) {
    std::set<std::size_t> sources;
    std::size_t size = 1;
    for (const Factor& factor : terms[j]) {
      if (factor.is_power || !families[factor.source].is_partition()) continue;
      sources.insert(factor.source);
      size *= families[factor.source].size;
    }
    if (sources.size() < terms[j].size()) continue;
    Term sorted = terms[j];
    std::ranges::sort(sorted);
    auto& found = products[sources];
    found.emplace(std::move(sorted), j);
    if (found.size() < size) continue;
    std::vector<std::size_t> positions(size);
    std::ranges::transform(found, positions.begin(),
                           [](const auto& entry) { return entry.second; });
    std::ranges::sort(positions);
    return positions;
  }
  return {};
}

std::vector<std::size_t> Expansion::positions_of(std::size_t family) const {
  std::vector<std::size_t> positions(families[family].size, terms.size());
  for (std::size_t j = terms.size(); j-- > 0;) {
    if (terms[j].size() == 1 && !terms[j][0].is_power && terms[j][0].source == family)
      positions[terms[j][0].index] = j;
  }
  return positions;
}

std::optional<std::size_t> Expansion::leading_family() const {
  const bool has_one = std::ranges::find(terms, Term()) != terms.end();
  std::vector<bool> is_factor(families.size());
  for (const Term& term : terms) {
    for (const Factor& factor : term) {
      if (!factor.is_power && term.size() > 1) is_factor[factor.source] = true;
    }
  }
  std::optional<std::size_t> best;
  for (std::size_t family = 0; family < families.size(); ++family) {
    if (!families[family].is_partition() || is_factor[family] ||
        families[family].size < (best ? families[*best].size + 1 : kLeastBandedMembers))
      continue;
    const std::vector<std::size_t> positions = positions_of(family);
    const auto lacking = std::ranges::count(positions, terms.size());
    if (has_one ? lacking == 1 && positions[0] == terms.size() : lacking == 0) best = family;
  }
  return best;
}

}  // namespace detail

std::vector<std::size_t> term_groups(const Model& model, std::size_t inputs) {
  const detail::Expansion expansion = detail::expand(model, inputs);
  const std::vector<std::size_t> constant = expansion.constant_terms();
  std::map<detail::Term, std::size_t> numbers;
  std::vector<std::size_t> groups;
  for (detail::Term term : expansion.terms) {
    for (detail::Factor& factor : term) {
      if (!factor.is_power)
        factor.index = expansion.families[factor.source].is_partition() ? 0 : factor.index / 2;
    }
    std::ranges::sort(term);
    groups.push_back(std::ranges::binary_search(constant, groups.size())
                         ? 0
                         : numbers.try_emplace(term, numbers.size() + 1).first->second);
  }
  return groups;
}

}  // namespace leastwise
