#include "estimators/absorb.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "constrained/constrained_solver.hpp"
#include "estimators/absorbed_rss.hpp"
#include "estimators/level_sums.hpp"
#include "leastwise/errors.hpp"
#include "model/smooths.hpp"
#include "model/terms.hpp"
#include "smoothing/fit_smooth.hpp"
#include "solve/choose_basis.hpp"
#include "solve/row_source.hpp"
#include "support/format.hpp"
#include "support/iota.hpp"
#include "support/large_array.hpp"

namespace leastwise::detail {
namespace {

// With less of its sum of squares left, a column is explained by those that were eliminated.
constexpr double kLeastShareOfSquares = 1e-24;

// Takes one column out of those from `first` to `end`.
void eliminate(Gram& gram, std::size_t column, std::size_t first, std::size_t end) {
  std::vector<DoubleDouble> products(gram.size());
  for (std::size_t j = first; j < end; ++j) products[j] = gram.at(column, j);
  kernel().add_row_gram(products.data(), to_dd(-1) / gram.at(column, column), gram.size(),
                        gram.products.data());
}

// Its columns are the terms, y, and then the indicators of every input but the first.
class Projection {
 public:
  Projection(const LevelSums& sums, std::vector<LevelEffects>& effects,
             std::span<const std::size_t> levels, ParallelFor& runner)
      : sums_(sums),
        effects_(effects),
        levels_(levels),
        runner_(runner),
        width_(sums.gram.size()),
        first_columns_(levels.size() + 1, width_) {
    for (std::size_t k = 1; k < levels.size(); ++k)
      first_columns_[k + 1] = first_columns_[k] + levels[k];
    if (levels.size() > 1) sort_rows();
  }

  // The Gram matrix of what the effects leave of the terms and y. Also sets the effects' shares of
  // those.
  Gram project(std::size_t& rank) {
    Gram whole = without_first_input();
    std::vector<bool> is_kept(whole.size());
    for (std::size_t k = levels_.size(); k-- > 0;) {
      for (std::size_t level = levels_[k]; level-- > 0;) {
        const double weight = sums_.at(k, level).back().hi;
        effects_[k].occupied += weight > 0 ? 1 : 0;
        const std::size_t column = first_columns_[k] + level;
        if (k == 0 || !(whole.at(column, column).hi > 100 * kLeastShareOfSquares * weight))
          continue;
        runner_.check_cancelled();
        is_kept[column] = true;
        eliminate(whole, column, 0, column);
      }
    }
    rank = effects_[0].occupied + static_cast<std::size_t>(std::ranges::count(is_kept, true));
    set_shares(back_substituted(whole, is_kept));
    Gram left = sums_.gram;
    for (std::size_t j = 0; j < width_; ++j) std::copy_n(&whole.at(j, 0), j + 1, &left.at(j, 0));
    left.error = 4 * left.error + 16 * kDdRoundoff *
                                      (std::sqrt(static_cast<double>(effects_[0].levels.size())) +
                                       static_cast<double>(whole.size()));
    return left;
  }

 private:
  // One level of the first input: its sums of the terms and y, and its weight in each indicator.
  struct Level {
    std::vector<DoubleDouble> values;
    std::vector<std::size_t> nonzero;
  };

  void sort_rows() {
    const std::vector<std::int32_t>& levels = effects_[0].levels;
    starts_.resize(levels_[0] + 2);
    for (const std::int32_t level : levels) {
      if (level >= 0) ++starts_[static_cast<std::size_t>(level) + 2];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    const std::size_t others = levels_.size() - 1;
    sorted_columns_.resize(starts_.back() * others);
    sorted_weights_.resize(sums_.weights.empty() ? 0 : starts_.back());
    for (std::size_t row = 0; row < levels.size(); ++row) {
      if (levels[row] < 0) continue;
      const std::size_t place = starts_[static_cast<std::size_t>(levels[row]) + 1]++;
      for (std::size_t k = 1; k <= others; ++k)
        sorted_columns_[place * others + k - 1] = static_cast<std::uint16_t>(
            first_columns_[k] + static_cast<std::size_t>(effects_[k].levels[row]));
      if (!sorted_weights_.empty()) sorted_weights_[place] = sums_.weights[row];
    }
  }

  // Adds the products of the other inputs' indicators to `crossings`, if it is given.
  void gather(std::size_t level, Level& own, Gram* crossings) const {
    own.values.resize(first_columns_.back());
    for (const std::size_t column : own.nonzero) own.values[column] = {};
    own.nonzero.resize(width_);
    std::iota(own.nonzero.begin(), own.nonzero.end(), 0);
    std::copy_n(sums_.at(0, level).begin(), width_, own.values.begin());
    const std::size_t others = levels_.size() - 1;
    for (std::size_t place = others > 0 ? starts_[level] : 0;
         others > 0 && place < starts_[level + 1]; ++place) {
      const std::span columns = std::span(sorted_columns_).subspan(place * others, others);
      const DoubleDouble weight = sorted_weights_.empty() ? to_dd(1) : sorted_weights_[place];
      for (std::size_t k = 0; k < others; ++k) {
        DoubleDouble& sum = own.values[columns[k]];
        if (sum.hi == 0) own.nonzero.push_back(columns[k]);
        sum = sorted_weights_.empty() ? to_dd(sum.hi + 1) : sum + weight;
        for (std::size_t other = 0; crossings != nullptr && other < k; ++other)
          crossings->at(columns[k], columns[other]) =
              crossings->at(columns[k], columns[other]) + weight;
      }
    }
  }

  [[nodiscard]] Partition over_levels() const {
    const double rows_each =
        static_cast<double>(effects_[0].levels.size()) / static_cast<double>(levels_[0]);
    return Partition::of(levels_[0], 1, 100 + (levels_.size() > 1 ? 20 * rows_each : 0),
                         levels_[0] / 8 + 1);
  }

  Gram without_first_input() {
    const std::size_t size = first_columns_.back();
    const Partition partition = over_levels();
    std::vector parts(partition.parts, Gram(size));
    runner_.run(partition, [&](std::size_t part, std::size_t first, std::size_t end) {
      Level own;
      Gram& gram = parts[part];
      for (std::size_t level = first; level < end; ++level) {
        if (sums_.at(0, level).back().hi == 0) continue;
        if (level % 256 == 0) runner_.check_cancelled();
        gather(level, own, &gram);
        const DoubleDouble factor = to_dd(-1) / sums_.at(0, level).back();
        if (size <= 3 * own.nonzero.size()) {
          kernel().add_row_gram(own.values.data(), factor, size, gram.products.data());
          continue;
        }
        for (std::size_t a = 0; a < own.nonzero.size(); ++a) {
          const DoubleDouble share = own.values[own.nonzero[a]] * factor;
          for (const std::size_t b : std::span(own.nonzero).first(a + 1))
            gram.at(own.nonzero[a], b) = gram.at(own.nonzero[a], b) + share * own.values[b];
        }
      }
    });
    Gram whole(size);
    for (std::size_t j = 0; j < width_; ++j) {
      for (std::size_t i = 0; i <= j; ++i) whole.at(j, i) = sums_.gram.at(j, i);
    }
    for (std::size_t k = 1; k < levels_.size(); ++k) {
      for (std::size_t level = 0, column = first_columns_[k]; level < levels_[k];
           ++level, ++column) {
        std::copy_n(sums_.at(k, level).begin(), width_, &whole.at(column, 0));
        whole.at(column, column) = sums_.at(k, level).back();
      }
    }
    for (const Gram& part : parts) whole.merge(part);
    return whole;
  }

  // The coefficients of each indicator, for the terms and for y.
  [[nodiscard]] std::vector<DoubleDouble> back_substituted(const Gram& whole,
                                                           const std::vector<bool>& is_kept) const {
    std::vector<DoubleDouble> shares(whole.size() * width_);
    for (std::size_t column = width_; column < whole.size(); ++column) {
      for (std::size_t j = 0; is_kept[column] && j < width_; ++j) {
        DoubleDouble sum = whole.at(column, j);
        for (std::size_t other = width_; other < column; ++other)
          sum = sum - whole.at(column, other) * shares[other * width_ + j];
        shares[column * width_ + j] = sum / whole.at(column, column);
      }
    }
    return shares;
  }

  void set_shares(const std::vector<DoubleDouble>& shares) {
    for (std::size_t k = 1; k < levels_.size(); ++k) {
      const std::span own =
          std::span(shares).subspan(first_columns_[k] * width_, levels_[k] * width_);
      effects_[k].shares.assign(own.begin(), own.end());
    }
    effects_[0].shares = large_vector<DoubleDouble>(levels_[0] * width_);
    runner_.run(over_levels(), [&](std::size_t, std::size_t first, std::size_t end) {
      Level own;
      for (std::size_t level = first; level < end; ++level) {
        gather(level, own, nullptr);
        const DoubleDouble inverse = to_dd(1) / sums_.at(0, level).back();
        for (std::size_t j = 0; j < width_; ++j) {
          double others = 0;
          for (const std::size_t column : std::span(own.nonzero).subspan(width_))
            others += own.values[column].hi * shares[column * width_ + j].hi;
          effects_[0].shares[level * width_ + j] =
              normalized((own.values[j] - to_dd(others)) * inverse);
        }
      }
    });
  }

  const LevelSums& sums_;
  std::vector<LevelEffects>& effects_;
  std::span<const std::size_t> levels_;
  ParallelFor& runner_;
  std::size_t width_;
  std::vector<std::size_t> first_columns_;  // of each input's indicators, and then the end
  // The rows in the order of the first input's levels.
  std::vector<std::size_t> starts_;
  std::vector<std::uint16_t> sorted_columns_;
  std::vector<DoubleDouble> sorted_weights_;
};

void check_explained(Gram left, const Gram& given, const FitState& state,
                     const Solution& unsolved) {
  const std::size_t terms = unsolved.terms();
  std::vector<double> rms(terms);
  for (std::size_t j = 0; j < terms; ++j)
    rms[j] = std::sqrt(given.at(j, j).hi / unsolved.total_weight);
  std::vector<RankScale> scales(terms);
  unsolved.basis->rank_scales(rms, scales);
  const auto is_gone = [&](std::size_t j) {
    const double least =
        std::max(std::sqrt(kLeastShareOfSquares) * scales[j].size, 4 * kRoundoff * scales[j].noise);
    return !(left.at(j, j).hi > least * least * unsolved.total_weight);
  };
  std::vector<std::size_t> dependent = iota(terms);
  std::erase_if(dependent, [&](std::size_t j) { return !is_gone(j); });
  const bool needs_no_others = !dependent.empty();
  for (std::size_t j = 0; !needs_no_others && j < terms; ++j) {
    is_gone(j) ? dependent.push_back(j) : eliminate(left, j, j + 1, terms);
  }
  if (dependent.empty()) return;
  for (std::size_t& term : dependent) term = unsolved.basis->user_position(term);
  throw RankError(
      text("the absorbed effects", needs_no_others ? "" : " and the terms before it",
           " explain the term ", state.term_names()[dependent[0]],
           ", so it has no coefficient of its own; leave it out, or drop dependent terms"),
      dependent[0], dependent);
}

}  // namespace

void check_absorbed(const Adjustments& adjustments, const Options& options) {
  if (purpose_of(adjustments) != Purpose::kFit || adjustments.robust != Robust::kNo ||
      adjustments.cov_y || options.sigma_x)
    throw InputError(
        "absorbed effects cannot be combined with through, bounds, ridge, robust, cov_y or "
        "sigma_x; fit them as categories");
  if (options.relay != nullptr) throw InputError("absorbed effects need all the rows in memory");
}

std::vector<LevelEffects> fit_absorbed(FitState& state, Rows rows, ParallelFor& runner) {
  const Absorbed& absorbed = *absorbed_in(state.model);
  std::vector<std::size_t> order = iota(absorbed.columns.size());
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t k) { return absorbed.levels[k]; });
  std::vector<LevelEffects> effects;
  std::vector<std::size_t> levels;
  for (const std::size_t k : order) {
    effects.push_back({absorbed.columns[k], 0, {}, {}});
    levels.push_back(absorbed.levels[k]);
  }
  if (const std::size_t others = std::reduce(levels.begin() + 1, levels.end());
      others > kMaxOtherAbsorbedLevels)
    throw InputError(text("one absorbed input may have any number of levels, and the others ",
                          kMaxOtherAbsorbedLevels, " in all, but they have ", others));

  const PowerSums first_pass = PowerSums::of(rows, 0, runner);
  rows.note_usable(first_pass.rows());
  Solution unsolved(accurate_stats(rows, first_pass, runner),
                    centred_powers(rows, state.model, first_pass.box()));
  unsolved.y_offset = unsolved.y_centre;
  const LevelSums sums = LevelSums::of(rows, unsolved, effects, levels, runner);
  Gram left = Projection(sums, effects, levels, runner).project(state.adjusted.absorbed);
  if (!has_smooth(state.model)) check_explained(left, sums.gram, state, unsolved);

  unsolved.y_offset = 0;
  unsolved.spared_dof = -static_cast<double>(state.adjusted.absorbed);
  const GramSystem system(unsolved, {std::move(left)});
  Solution solution =
      has_smooth(state.model) ? penalized_fit(system, state, runner, &sums.gram) : system.solve();
  solution.spans_constant = true;
  if (solution.dof() == 0) solution.rss.value = {};
  const std::size_t terms = solution.terms();
  state.effects.resize(effects.size());
  for (std::size_t k = 0; k < effects.size(); ++k) {
    std::vector<double>& found = state.effects[order[k]] = large_vector<double>(levels[k]);
    const auto finish_levels = [&](std::size_t, std::size_t first, std::size_t end) {
      for (std::size_t level = first; level < end; ++level) {
        const std::span shares =
            std::span(effects[k].shares).subspan(level * (terms + 1), terms + 1);
        if (k == 0) shares[terms] = shares[terms] + to_dd(unsolved.y_centre);
        for (std::size_t j = 0; j < terms; ++j)
          shares[terms] = shares[terms] - shares[j] * solution.coef[j];
        found[level] = sums.at(k, level).back().hi > 0
                           ? times_power_of_two(rounded(shares[terms]), solution.y_exponent)
                           : kNan;
      }
    };
    runner.run(Partition::of(levels[k], 1, 8 * static_cast<double>(terms)), finish_levels);
  }
  static_cast<Solved&>(state) = conclude(state.model, std::move(solution));
  if (state.solution.dof() > 0 && !state.solution.rss.is_accurate())
    sum_residuals_again(state.solution, rows, effects, runner);
  return effects;
}

std::size_t unnested_effects(std::span<const LevelEffects> effects, std::size_t rank,
                             const Clusters& clusters) {
  for (const LevelEffects& each : effects) {
    std::vector<std::size_t> homes(static_cast<std::size_t>(std::ranges::max(each.levels)) + 1,
                                   SIZE_MAX);
    bool is_nested = true;
    for (std::size_t row = 0; is_nested && row < each.levels.size(); ++row) {
      if (each.levels[row] < 0) continue;
      const std::size_t before =
          std::exchange(homes[static_cast<std::size_t>(each.levels[row])], clusters.of(row));
      is_nested = before == SIZE_MAX || before == clusters.of(row);
    }
    if (is_nested) rank -= std::min(rank, each.occupied) - 1;
  }
  return rank;
}

}  // namespace leastwise::detail
