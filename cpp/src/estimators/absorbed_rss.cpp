#include "estimators/absorbed_rss.hpp"

#include <cmath>

#include "summaries/gram_reducer.hpp"

namespace leastwise::detail {
namespace {

class SquaresWithoutEffects final : public TileReducer {
 public:
  SquaresWithoutEffects(const Solution& solution, std::span<const LevelEffects> effects,
                        std::size_t capacity)
      : solution_(solution), effects_(effects), space_(capacity, 2) {}

  void add(const Tile& tile) override {
    const DdMatrixView residuals = space_.dd_at(0);
    kernel().residuals(tile.design, solution_.coef.data(), solution_.target(tile.y), residuals);
    const std::size_t terms = solution_.terms();
    for (std::size_t i = 0; i < tile.design.rows; ++i) {
      DoubleDouble residual{residuals.hi[i], residuals.lo[i]};
      for (const LevelEffects& each : effects_) {
        const auto level = static_cast<std::size_t>(tile.inputs[each.input][i]);
        residual = residual - each.shares[level * (terms + 1) + terms];
      }
      const double value = rounded(residual);
      sum = sum + to_dd(value * value * tile.weight(i));
    }
  }
  void merge(const SquaresWithoutEffects& other) { sum = sum + other.sum; }
  void serialize(Archive& archive) { archive(sum); }

  DoubleDouble sum{};

 private:
  const Solution& solution_;
  std::span<const LevelEffects> effects_;
  AlignedBuffer space_;
};

}  // namespace

void sum_residuals_again(Solution& solution, Rows rows, std::span<const LevelEffects> effects,
                         ParallelFor& runner) {
  rows.note_usable(solution.rows);
  const TilePlan plan = TilePlan::precise(*solution.basis, solution.w_exponent);
  const DoubleDouble sum =
      normalized(reduce_tiles(rows, runner, *solution.basis, plan, [&](std::size_t capacity) {
                   return SquaresWithoutEffects(solution, effects, capacity);
                 }).sum);
  // An error in the curve is orthogonal to the exact residuals, so it counts by its square.
  solution.rss = {sum, 4 * kRoundoff * sum.hi + solution.curve_error * solution.curve_error};
}

}  // namespace leastwise::detail
