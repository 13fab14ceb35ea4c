#include "smoothing/penalized_system.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>
#include <utility>

#include "leastwise/errors.hpp"
#include "model/terms.hpp"
#include "support/format.hpp"
#include "support/iota.hpp"

namespace leastwise::detail {
namespace {

// With less of its sum of squares left, a column is explained by those before it.
constexpr double kLeastNewShare = 1e-22;

Gram in_coordinates(Gram gram, const Penalties& penalties) {
  Gram next(gram.size());
  std::vector<DoubleDouble> space;
  for (const std::vector<Triplet>& change : penalties.changes) {
    next.transform(gram, change, space);
    std::swap(gram, next);
  }
  return gram;
}

// The positions among `columns` of those that the ones before them explain.
std::vector<std::size_t> explained(const Gram& gram, const Gram& whole,
                                   const std::vector<std::size_t>& columns) {
  const auto entry = [&](std::size_t i, std::size_t j) { return gram.at(columns[i], columns[j]); };
  SparseLdl matrix(columns.size(),
                   [&](std::size_t i, std::size_t j) { return entry(i, j).hi != 0; });
  matrix.assign(entry);
  std::vector<double> floors(columns.size());
  for (std::size_t j = 0; j < floors.size(); ++j)
    floors[j] = kLeastNewShare * whole.at(columns[j], columns[j]).hi;
  return matrix.factor(floors);
}

// The categories and smooths in a term, which it shares with the others of its kind.
std::vector<std::size_t> partitions_in(const Expansion& expansion, const Term& term) {
  std::vector<std::size_t> families;
  for (const Factor& factor : term) {
    if (!factor.is_power && expansion.families[factor.source].is_partition())
      families.push_back(factor.source);
  }
  return families;
}

}  // namespace

PenalizedSystem::PenalizedSystem(const Model& model, const Units& units,
                                 std::span<const std::string> names, const Solution& unsolved,
                                 const Gram& gram, const Gram& whole)
    : penalties_(model, units, unsolved), gram_(in_coordinates(gram, penalties_)) {
  const std::vector<std::string> inputs = input_names(names, unsolved.box.size());
  const std::vector<bool> is_spanned =
      &whole == &gram ? find_spanned(gram_, unsolved, inputs)
                      : find_spanned(in_coordinates(whole, penalties_), unsolved, inputs);

  // The kind with the most terms goes first, since among themselves its terms fill in little.
  const std::size_t terms = unsolved.terms();
  std::map<std::vector<std::size_t>, std::ptrdiff_t> counts;
  std::vector<std::vector<std::size_t>> kinds(terms);
  std::vector<bool> is_signed(terms);
  for (std::size_t j = 0; j < terms; ++j) {
    const Term& term = penalties_.expansion.terms[unsolved.basis->user_position(j)];
    ++counts[kinds[j] = partitions_in(penalties_.expansion, term)];
    is_signed[j] = kinds[j].size() < term.size();
    if (!is_spanned[j]) unknowns_.push_back(j);
  }
  std::ranges::stable_sort(unknowns_, {}, [&](std::size_t j) {
    return std::tuple(-counts[kinds[j]], kinds[j], penalties_.block_of[j],
                      -static_cast<std::ptrdiff_t>(penalties_.bent_margins[j]));
  });
  const std::size_t size = unknowns_.size();
  places_.assign(terms, size);
  for (std::size_t k = 0; k < size; ++k) places_[unknowns_[k]] = k;

  std::vector<bool> is_penalized(size * size);
  for (Roughness& penalty : penalties_.all) {
    for (auto& [i, j, value] : penalty.entries) {
      std::tie(j, i) = std::minmax({places_[i], places_[j]});
      is_penalized[j * size + i] = true;
    }
  }
  // Terms that change sign can share rows and still have a sum of zero.
  const bool needs_leverages = penalties_.all.size() == 1;
  matrix_.emplace(size, [&](std::size_t i, std::size_t j) {
    return is_penalized[j * size + i] || gram_.at(unknowns_[i], unknowns_[j]).hi != 0 ||
           (needs_leverages && (is_signed[unknowns_[i]] || is_signed[unknowns_[j]]));
  });
}

// The other terms come first, so it is a smooth that gives up a direction which both have.
std::vector<bool> PenalizedSystem::find_spanned(const Gram& whole, const Solution& unsolved,
                                                const std::vector<std::string>& names) const {
  const Basis& basis = *unsolved.basis;
  std::vector<std::size_t> columns = iota(unsolved.terms());
  std::erase_if(columns,
                [&](std::size_t j) { return penalties_.block_of[j] < penalties_.blocks.size(); });
  std::ranges::sort(columns, {}, [&](std::size_t j) { return basis.user_position(j); });
  const std::size_t others = columns.size();
  for (const SmoothBlock& block : penalties_.blocks) {
    std::vector<std::size_t> straight = block.terms;
    std::erase_if(straight, [&](std::size_t j) { return penalties_.bent_margins[j] > 0; });
    if (!explained(whole, whole, straight).empty())
      throw RankError(text("the rows of ", block.name(penalties_.expansion, names),
                           " have too few distinct values to settle even a straight line"),
                      0);
    columns.insert(columns.end(), straight.begin(), straight.end());
  }
  std::vector<bool> is_spanned(unsolved.terms());
  std::vector<std::size_t> dependent;
  for (const std::size_t k : explained(gram_, whole, columns)) {
    is_spanned[columns[k]] = true;
    if (k < others) dependent.push_back(basis.user_position(columns[k]));
  }
  if (dependent.empty()) return is_spanned;
  throw RankError(
      text("the terms before it explain the term ", penalties_.expansion.names(names)[dependent[0]],
           ", so it has no coefficient of its own; leave it out, or drop dependent terms"),
      dependent[0], dependent);
}

Range PenalizedSystem::range_of(std::size_t penalty) const {
  double least = kInfinity;
  double total = 0;
  for (const auto& [i, j, value] : penalties_.all[penalty].entries) {
    const double squares = gram_.at(unknowns_[i], unknowns_[i]).hi;
    if (i != j || !(squares > 0)) continue;
    total += squares;
    least = std::min(least, squares / value.hi);
  }
  return total > 0 ? Range{std::max(1e-9 * least, 1e-30 * moderate(penalty)), 1e5 * total}
                   : Range{1, 2};
}

double PenalizedSystem::moderate(std::size_t penalty) const {
  double logs = 0;
  double count = 0;
  for (const auto& [i, j, value] : penalties_.all[penalty].entries) {
    const double squares = gram_.at(unknowns_[i], unknowns_[i]).hi;
    if (i != j || !(squares > 0)) continue;
    logs += std::log(squares / value.hi);
    ++count;
  }
  return std::exp(logs / std::max(count, 1.0));
}

void PenalizedSystem::add_penalties(std::span<const double> strengths, SparseLdl& to) const {
  for (std::size_t k = 0; k < strengths.size(); ++k) {
    for (const auto& [i, j, value] : penalties_.all[k].entries)
      to.at(i, j) = to.at(i, j) + value * strengths[k];
  }
}

std::vector<double> PenalizedSystem::traces(std::span<const double> strengths,
                                            SparseLdl& inverse) const {
  std::vector<double> found(strengths.size());
  for (std::size_t k = 0; k < strengths.size(); ++k) {
    DoubleDouble sum{};
    for (const auto& [i, j, value] : penalties_.all[k].entries)
      sum = sum + scaled(value * inverse.at(i, j), i == j ? 1 : 2);
    found[k] = sum.hi * strengths[k];
  }
  return found;
}

std::optional<std::size_t> PenalizedSystem::factor(std::span<const double> strengths) {
  matrix().assign(
      [&](std::size_t i, std::size_t j) { return gram_.at(unknowns_[i], unknowns_[j]); });
  add_penalties(strengths, matrix());
  const std::vector<std::size_t> left_out = matrix().factor();
  return left_out.empty() ? std::nullopt : std::optional(unknowns_[left_out[0]]);
}

Trial PenalizedSystem::finish(std::span<const double> strengths) {
  const std::size_t y = gram_.size() - 1;
  Trial trial{{}, gram_.at(y, y), matrix().log_determinant(), {}, {}};
  for (const std::size_t j : unknowns_) trial.coef.push_back(gram_.at(j, y));
  matrix().solve(trial.coef);
  for (std::size_t k = 0; k < unknowns_.size(); ++k)
    trial.deviance = trial.deviance - trial.coef[k] * gram_.at(unknowns_[k], y);
  for (std::size_t k = 0; k < strengths.size(); ++k) {
    DoubleDouble sum{};
    for (const auto& [i, j, value] : penalties_.all[k].entries)
      sum = sum + scaled(trial.coef[i] * value * trial.coef[j], i == j ? 1 : 2);
    trial.values.push_back(sum.hi > 0 ? normalized(sum * strengths[k]) : DoubleDouble{});
  }
  matrix().invert();
  trial.traces = traces(strengths, matrix());
  return trial;
}

std::vector<DoubleDouble> PenalizedSystem::on_terms(std::span<const DoubleDouble> values,
                                                    std::size_t width) const {
  std::vector<DoubleDouble> current(gram_.size() * width);
  for (std::size_t k = 0; k < unknowns_.size(); ++k)
    std::copy_n(&values[k * width], width, &current[unknowns_[k] * width]);
  for (std::size_t k = penalties_.changes.size(); k-- > 0;) {
    std::vector<DoubleDouble> before(current.size());
    for (const auto& [to, from, share] : penalties_.changes[k])
      kernel().add_multiple_dds(&current[to * width], share, width, &before[from * width]);
    current = std::move(before);
  }
  current.resize(places_.size() * width);
  return current;
}

}  // namespace leastwise::detail
