#include "smoothing/held_out_strength.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "leastwise/grouping.hpp"
#include "smoothing/strength_search.hpp"

namespace leastwise::detail {
namespace {

// One row for each distinct x, with the total weight and the mean y, in the solution's units.
class MergedRows {
 public:
  MergedRows(const Rows& all, const Solution& unsolved) : rows(all) {
    constexpr std::size_t kRowsAtOnce = 2048;
    const std::size_t inputs = all.x.size();
    const ScaledColumn target = unsolved.target(nullptr);
    std::vector<double> keys(kRowsAtOnce * inputs);
    std::vector<std::int32_t> numbers(kRowsAtOnce);
    BlockReader reader(all, std::min(kRowsAtOnce, all.size()));
    for (std::size_t first = 0; first < all.size(); first += kRowsAtOnce) {
      const Block& block = reader.read(first, std::min(kRowsAtOnce, all.size() - first));
      for (std::size_t j = 0; block.rows > 0 && j < inputs; ++j) {
        for (std::size_t i = 0; i < block.rows; ++i)
          keys[i * inputs + j] = block.x[j].values[i] + 0.0;
      }
      const std::size_t width = inputs * sizeof(double);
      grouping_.add(keys.data(), static_cast<std::ptrdiff_t>(width), width,
                    std::span(numbers).first(block.rows));
      weights_.resize(grouping_.size());
      y_.resize(grouping_.size());
      const Weights weights = block.weights_in(unsolved.w_exponent);
      for (std::size_t i = 0; i < block.rows; ++i) {
        const auto own = static_cast<std::size_t>(numbers[i]);
        const double weight = weights.hi == nullptr ? 1 : weights.hi[i] * weights.scale;
        weights_[own] += weight;
        if (weights_[own] > 0)
          y_[own] +=
              weight / weights_[own] * (block.y.values[i] * target.scale - target.offset - y_[own]);
      }
    }
    for (std::size_t j = 0; j < inputs; ++j) {
      views_.emplace_back(grouping_.key(0).data() + j * sizeof(double), y_.size(),
                          static_cast<std::ptrdiff_t>(inputs * sizeof(double)),
                          Encoding::of<double>());
    }
    views_.emplace_back(weights_);
    rows.x = std::span(views_).first(inputs);
    rows.y = y_;
    rows.weights = y_.size() < unsolved.rows || all.weights != nullptr ? &views_.back() : nullptr;
    rows.weighting = rows.weights == nullptr ? Weighting::kNone : Weighting::kRelative;
    rows.subset.reset();
    rows.all_usable = false;
    w_exponent = rows.weights == nullptr ? unsolved.w_exponent : 0;
  }
  MergedRows(const MergedRows&) = delete;
  MergedRows& operator=(const MergedRows&) = delete;

  Rows rows;
  int w_exponent;

 private:
  Grouping grouping_;
  std::vector<double> weights_;
  std::vector<double> y_;
  std::vector<View> views_;
};

struct HeldOutSquares {
  void add(const SparseTile& tile) { kernel().held_out_of_runs(tile, tables, sums.data()); }
  void merge(const HeldOutSquares& other) {
    std::ranges::transform(sums, other.sums, sums.begin(), std::plus());
  }
  void serialize(Archive& archive) { archive(std::span(sums)); }

  StrengthTables tables;
  std::array<double, kStrengthLanes> sums{};
};

// The fits at some strengths, on the columns of a sparse design.
class LaneFits {
 public:
  LaneFits(PenalizedSystem& system, const SparseDesign& design)
      : system_(system),
        columns_(design.columns()),
        stride_(design.width()),
        shares_(columns_.size()),
        places_(stride_ * stride_),
        coef_(stride_ * kStrengthLanes) {
    const std::size_t terms = columns_.size() - 1;
    for (const auto& [to, from, share] : system.penalties().changes[0]) {
      if (to < terms && system.place_of(to) < system.unknowns().size())
        shares_[from].emplace_back(system.place_of(to), share);
    }
    // B-splines more than three apart share no row.
    const std::vector<std::size_t>& block_of = system.penalties().block_of;
    for (std::size_t j = 0; j < terms; ++j) {
      for (std::size_t i = 0; i < terms; ++i) {
        if (columns_[i] > columns_[j] ||
            (block_of[i] == 0 && block_of[j] == 0 && columns_[j] - columns_[i] >= kRunLength))
          continue;
        pairs_.emplace_back(i, j);
        places_[columns_[i] * stride_ + columns_[j]] = static_cast<std::uint32_t>(pairs_.size());
      }
    }
    covariances_.resize((pairs_.size() + 1) * kStrengthLanes);
    std::fill_n(&coef_[columns_.back() * kStrengthLanes], kStrengthLanes, -1);
  }

  // Returns whether there is a fit.
  bool set(std::size_t lane, double strength) {
    if (system_.factor({&strength, 1})) return false;
    const std::vector<DoubleDouble> coef = system_.on_terms(system_.finish({&strength, 1}).coef);
    for (std::size_t j = 0; j < coef.size(); ++j)
      coef_[columns_[j] * kStrengthLanes + lane] = coef[j].hi;
    for (std::size_t k = 0; k < pairs_.size(); ++k) {
      const auto [i, j] = pairs_[k];
      DoubleDouble sum{};
      for (const auto& [a, left] : shares_[i]) {
        for (const auto& [b, right] : shares_[j]) {
          const DoubleDouble entry = system_.matrix().at(a, b);
          if (entry.hi != 0) sum = sum + left * entry * right;
        }
      }
      covariances_[(k + 1) * kStrengthLanes + lane] = (i == j ? 1 : 2) * sum.hi;
    }
    return true;
  }

  [[nodiscard]] StrengthTables tables() const {
    return {coef_.data(), covariances_.data(), places_.data(), stride_};
  }

 private:
  PenalizedSystem& system_;
  const std::vector<std::size_t>& columns_;
  std::size_t stride_;
  std::vector<std::vector<std::pair<std::size_t, DoubleDouble>>> shares_;  // of the unknowns
  std::vector<std::pair<std::size_t, std::size_t>> pairs_;
  std::vector<std::uint32_t> places_;  // zero for a pair that has no covariance
  std::vector<double> coef_;
  std::vector<double> covariances_;
};

}  // namespace

std::optional<double> strength_by_leave_one_out(PenalizedSystem& system, const SparseDesign& design,
                                                const Rows& rows, const Solution& unsolved,
                                                ParallelFor& runner) {
  const MergedRows merged(rows, unsolved);
  LaneFits fits(system, design);
  const auto score = [&](std::span<const double> strengths, std::span<double> scores) {
    for (std::size_t first = 0; first < strengths.size(); first += kStrengthLanes) {
      for (std::size_t lane = 0; lane < kStrengthLanes; ++lane) {
        runner.check_cancelled();
        scores[first + lane] = fits.set(lane, strengths[first + lane]) ? 0 : kInfinity;
      }
      const HeldOutSquares found =
          design.reduce(merged.rows, {nullptr, 1, 0}, merged.w_exponent, runner,
                        [&] { return HeldOutSquares{fits.tables()}; });
      for (std::size_t lane = 0; lane < kStrengthLanes; ++lane)
        scores[first + lane] += found.sums[lane];
    }
  };
  return best_strength(system.range_of(0), unsolved, score);
}

}  // namespace leastwise::detail
