#include "leastwise/errors.hpp"
#include "selection/candidate_scorer.hpp"
#include "support/format.hpp"

namespace leastwise {
namespace {

using namespace detail;

class FoldReducer final : public TileReducer {
 public:
  FoldReducer(const CandidateScorer& scorer, const NestedModels& family, std::size_t capacity)
      : error_sums(family.candidates.size()), residuals_(scorer, family, capacity) {}

  void add(const Tile& tile) override {
    residuals_.compute(tile);
    for (std::size_t candidate = 0; candidate < error_sums.size(); ++candidate) {
      const double* const errors = residuals_.column(candidate);
      ErrorSums sums;
      for (std::size_t i = 0; i < tile.design.rows; ++i) sums.add(tile.weight(i), errors[i]);
      error_sums[candidate].merge(sums);
    }
  }

  void merge(const FoldReducer& other) {
    for (std::size_t k = 0; k < error_sums.size(); ++k) error_sums[k].merge(other.error_sums[k]);
  }

  void serialize(Archive& archive) { archive(std::span(error_sums)); }

  std::vector<ErrorSums> error_sums;

 private:
  CandidateResiduals residuals_;
};

}  // namespace

Scores k_fold(const Inputs& x, const View& y, std::span<const Model> candidates, const View& folds,
              std::size_t count, const Options& options) {
  if (folds.size() != y.size()) {
    throw InputError(text("lengths differ: folds has ", count_of(folds.size(), "label"),
                          " and y has ", y.size()));
  }
  if (count < 2) throw InputError(text("folds must be at least 2, got ", count));
  CandidateScorer scorer(x, y, candidates, options);
  scorer.train();
  for (std::size_t fold = 0; fold < count; ++fold) {
    const Subset tested{.labels = &folds, .label = static_cast<double>(fold)};
    scorer.runner().check_cancelled();
    scorer.for_each_family(tested.complement(), scorer.feasible(), [&](const NestedModels& family) {
      const Basis& basis = *family.solution.basis;
      const FoldReducer found =
          reduce_tiles(scorer.rows().restricted_to(tested), scorer.runner(), basis,
                       TilePlan::precise(basis, scorer.whole().w_exponent),
                       [&](std::size_t capacity) { return FoldReducer(scorer, family, capacity); });
      for (std::size_t k = 0; k < family.candidates.size(); ++k) {
        scorer.error_sums(family.candidates[k]).merge(found.error_sums[k]);
      }
    });
  }
  return scorer.scores();
}

}  // namespace leastwise
