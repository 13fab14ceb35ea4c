#include "leastwise/errors.hpp"
#include "selection/candidate_scorer.hpp"
#include "support/format.hpp"

namespace leastwise {

using namespace detail;

Scores k_fold(const Inputs& x, const View& y, std::span<const Model> candidates, const View& folds,
              std::size_t count, const Options& options, const Adjustments& adjustments) {
  if (folds.size() != y.size()) {
    throw InputError(text("lengths differ: folds has ", count_of(folds.size(), "label"),
                          " and y has ", y.size()));
  }
  if (count < 2) throw InputError(text("folds must be at least 2, got ", count));
  CandidateScorer scorer(x, y, candidates, options, adjustments);
  scorer.train_to_hold_out();
  for (std::size_t fold = 0; fold < count; ++fold)
    scorer.hold_out({.labels = &folds, .label = static_cast<double>(fold)}, scorer.feasible());
  return scorer.scores();
}

}  // namespace leastwise
