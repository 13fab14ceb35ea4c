// With Q the orthonormal terms on a cluster's rows and r their residuals, its held-out errors are
// r + Q·z, where (I − QᵀQ)·z = Qᵀ·r. So the cluster's Gram matrix of [Q | r] is all that is needed.
// A cluster that holds nearly all of some direction is really refitted.
#include "selection/leave_clusters_out.hpp"

#include <algorithm>
#include <cmath>

#include "data/clusters.hpp"
#include "predict/leverage.hpp"
#include "support/matrix.hpp"

namespace leastwise::detail {
namespace {

constexpr double kLeastClusterPivot = 0.01;
constexpr std::size_t kMostSumsAtOnce = std::size_t{1} << 22U;

// Of the clusters from `first` on. Each has the lower triangle row by row, and then its weight.
class ClusterGrams final : public TileReducer {
 public:
  ClusterGrams(const Solution& solution, const Clusters& clusters, std::size_t first,
               std::size_t count, std::size_t capacity)
      : sums(count * width(solution)),
        solution_(solution),
        clusters_(clusters),
        first_(first),
        count_(count),
        values_(solution, capacity),
        residuals_(capacity, 1),
        row_(solution.terms() + 1) {}

  static std::size_t width(const Solution& solution) {
    return (solution.terms() + 1) * (solution.terms() + 2) / 2 + 1;
  }

  void add(const Tile& tile) override {
    values_.compute(tile);
    kernel().residuals(tile.design, solution_.coef.data(), solution_.target(tile.y),
                       {residuals_.column(0), nullptr, 0});
    for (std::size_t i = 0; i < tile.design.rows; ++i) {
      const std::size_t cluster = clusters_.of(tile.source_row(i)) - first_;
      if (cluster >= count_) continue;
      for (std::size_t j = 0; j + 1 < row_.size(); ++j) row_[j] = -values_.column(j)[i];
      row_.back() = residuals_.column(0)[i];
      double* out = &sums[cluster * width(solution_)];
      for (std::size_t j = 0; j < row_.size(); out += ++j)
        add_multiple({out, j + 1}, tile.weight(i) * row_[j], row_);
      *out += tile.weight(i);
    }
  }

  void merge(const ClusterGrams& other) { add_multiple(sums, 1, other.sums); }
  void serialize(Archive& archive) { archive(std::span(sums)); }

  std::vector<double> sums;

 private:
  const Solution& solution_;
  const Clusters& clusters_;
  std::size_t first_;
  std::size_t count_;
  OrthonormalValues values_;
  AlignedBuffer residuals_;
  std::vector<double> row_;
};

class HeldOutCluster {
 public:
  explicit HeldOutCluster(std::size_t terms)
      : terms_(terms), gram_(terms + 1, terms + 1), factor_(terms, terms), mix_(terms + 1) {}

  // Factors I − QᵀQ as far as it safely goes, and returns for how many terms that is.
  std::size_t load(const double* packed) {
    for (std::size_t j = 0; j <= terms_; ++j) {
      for (std::size_t i = 0; i <= j; ++i) gram_(i, j) = gram_(j, i) = *packed++;
    }
    for (std::size_t j = 0; j < terms_; ++j) {
      const std::span own = factor_.column(j);
      for (std::size_t i = 0; i < j; ++i)
        own[i] = (-gram_(i, j) - dot_product(own.first(i), factor_.column(i))) / factor_(i, i);
      const double pivot = 1 - gram_(j, j) - dot_product(own.first(j), own);
      if (!(pivot > kLeastClusterPivot)) return j;
      own[j] = std::sqrt(pivot);
    }
    return terms_;
  }

  // Σw·e² for the model of the first `count` terms, whose residuals hold the later terms' effects.
  double squares(std::size_t count, std::span<const double> effects) {
    for (std::size_t j = 0; j < terms_; ++j) mix_[j] = j < count ? 0 : effects[j];
    mix_[terms_] = 1;
    z_.resize(count);
    for (std::size_t j = 0; j < count; ++j)
      z_[j] = (dot_product(mix_, gram_.column(j)) -
               dot_product(std::span(z_).first(j), factor_.column(j))) /
              factor_(j, j);
    for (std::size_t j = count; j-- > 0;) {
      mix_[j] = z_[j] / factor_(j, j);
      add_multiple(std::span(z_).first(j), -mix_[j], factor_.column(j));
    }
    double sum = 0;
    for (std::size_t j = 0; j <= terms_; ++j) sum += mix_[j] * dot_product(mix_, gram_.column(j));
    return std::max(sum, 0.0);
  }

 private:
  std::size_t terms_;
  Matrix gram_;
  Matrix factor_;
  std::vector<double> mix_;
  std::vector<double> z_;
};

// A cluster counts as one row in the standard error of the score.
void refit_without(CandidateScorer& scorer, const View& labels, std::size_t cluster,
                   const std::vector<std::size_t>& chosen) {
  std::vector<ErrorSums> before(chosen.size());
  for (std::size_t k = 0; k < chosen.size(); ++k)
    before[k] = std::exchange(scorer.error_sums(chosen[k]), {});
  scorer.hold_out({.labels = &labels, .label = static_cast<double>(cluster)}, chosen);
  for (std::size_t k = 0; k < chosen.size(); ++k) {
    const ErrorSums own = std::exchange(scorer.error_sums(chosen[k]), before[k]);
    scorer.error_sums(chosen[k]).merge(
        {own.squares, own.squares * own.squares, own.total_weight, 1});
  }
}

void score_by_clusters(CandidateScorer& scorer, const NestedModels& family,
                       const Clusters& clusters) {
  const Solution solution = without_cells(family.solution);
  const std::size_t width = ClusterGrams::width(solution);
  const std::size_t step = kMostSumsAtOnce / width + 1;
  HeldOutCluster held_out(solution.terms());
  for (std::size_t first = 0; first < clusters.limit(); first += step) {
    const std::size_t count = std::min(step, clusters.limit() - first);
    TilePlan plan = TilePlan::precise(*solution.basis, solution.w_exponent);
    plan.track_rows = true;
    plan.nanoseconds_per_row += static_cast<double>(width);
    plan.least_part_rows = 4 * count;
    const ClusterGrams found = reduce_tiles(
        scorer.rows(), scorer.runner(), *solution.basis, plan, [&](std::size_t capacity) {
          return ClusterGrams(solution, clusters, first, count, capacity);
        });
    for (std::size_t k = 0; k < count; ++k) {
      const double weight = found.sums[(k + 1) * width - 1];
      if (weight == 0) continue;
      const std::size_t safe_terms = held_out.load(&found.sums[k * width]);
      std::vector<std::size_t> doubtful;
      for (const std::size_t i : family.candidates) {
        if (scorer.terms(i) <= safe_terms) {
          const double squares = held_out.squares(scorer.terms(i), family.effects);
          scorer.error_sums(i).merge({squares, squares * squares, weight, 1});
        } else if (scorer.is_feasible(i)) {
          doubtful.push_back(i);
        }
      }
      if (!doubtful.empty()) refit_without(scorer, clusters.view(), first + k, doubtful);
    }
  }
}

}  // namespace

Scores leave_clusters_out(CandidateScorer& scorer, const View& numbers) {
  const Clusters clusters(numbers, scorer.rows());
  scorer.train_to_hold_out(
      [&](const NestedModels& family) { score_by_clusters(scorer, family, clusters); });
  return scorer.scores();
}

}  // namespace leastwise::detail
