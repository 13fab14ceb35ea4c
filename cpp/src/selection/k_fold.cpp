#include "leastwise/errors.hpp"
#include "selection/candidate_scorer.hpp"
#include "support/format.hpp"

namespace leastwise {
namespace {

using namespace detail;

class FoldReducer final : public TileReducer {
 public:
  FoldReducer(const Contest& contest, const Family& family, std::size_t capacity)
      : tallies(family.members.size()), residuals_(contest, family, capacity) {}

  void add(const Tile& tile) override {
    residuals_.compute(tile);
    for (std::size_t member = 0; member < tallies.size(); ++member) {
      const double* const errors = residuals_.column(member);
      Tally tally;
      for (std::size_t i = 0; i < tile.design.rows; ++i) tally.add(tile.weight(i), errors[i]);
      tallies[member].merge(tally);
    }
  }

  void merge(const FoldReducer& other) {
    for (std::size_t k = 0; k < tallies.size(); ++k) tallies[k].merge(other.tallies[k]);
  }

  void serialize(Archive& archive) { archive(std::span(tallies)); }

  std::vector<Tally> tallies;

 private:
  MemberResiduals residuals_;
};

}  // namespace

Scores k_fold(const Inputs& x, const View& y, std::span<const Model> candidates, const View& folds,
              std::size_t count, const Options& options) {
  if (folds.size() != y.size()) {
    throw InputError(text("lengths differ: folds has ", count_of(folds.size(), "label"),
                          " and y has ", y.size()));
  }
  if (count < 2) throw InputError(text("folds must be at least 2, got ", count));
  Contest contest(x, y, candidates, options);
  contest.train();
  for (std::size_t fold = 0; fold < count; ++fold) {
    const Subset tested{.labels = &folds, .label = static_cast<double>(fold)};
    contest.runner().checkpoint();
    contest.for_each_family(tested.complement(), contest.still_in(), [&](const Family& family) {
      const Basis& basis = *family.solution.basis;
      const FoldReducer found = reduce_tiles(
          contest.rows().restricted_to(tested), contest.runner(), basis,
          TilePlan::precise(basis, contest.whole().w_exponent),
          [&](std::size_t capacity) { return FoldReducer(contest, family, capacity); });
      for (std::size_t k = 0; k < family.members.size(); ++k) {
        contest.tally(family.members[k]).merge(found.tallies[k]);
      }
    });
  }
  return contest.scores();
}

}  // namespace leastwise
