#include "estimators/level_sums.hpp"

#include <algorithm>
#include <utility>

#include "leastwise/errors.hpp"
#include "support/large_array.hpp"

namespace leastwise::detail {
namespace {

class LevelReducer final : public TileReducer {
 public:
  LevelReducer(const Solution& unsolved, std::vector<LevelEffects>& effects,
               std::span<const std::size_t> levels, std::span<DoubleDouble> weights,
               std::size_t capacity)
      : gram(unsolved.basis->layout(), unsolved.target(nullptr), false, true, capacity),
        unsolved_(unsolved),
        effects_(effects),
        weights_(weights),
        width_(unsolved.terms() + 2),
        columns_(capacity, 2 * width_),
        rows_(capacity * width_) {
    for (const std::size_t count : levels)
      sums.push_back(large_vector<DoubleDouble>(count * width_));
  }

  void add(const Tile& tile) override {
    gram.add(tile);
    transpose(tile);
    for (std::size_t k = 0; k < effects_.size(); ++k) {
      const double* const levels = tile.inputs[effects_[k].input];
      const auto sums_at = [&](std::size_t i) {
        return &sums[k][static_cast<std::size_t>(static_cast<std::int32_t>(levels[i])) * width_];
      };
      const auto add_dds = kernel().add_dds;
      for (std::size_t i = 0; i < tile.design.rows; ++i) {
        const DoubleDouble* const ahead = sums_at(std::min(i + 16, tile.design.rows - 1));
        __builtin_prefetch(ahead);
        __builtin_prefetch(ahead + width_ - 1);
        add_dds(&rows_[i * width_], width_, sums_at(i));
        effects_[k].levels[tile.source_row(i)] = static_cast<std::int32_t>(levels[i]);
      }
    }
    for (std::size_t i = 0; !weights_.empty() && i < tile.design.rows; ++i)
      weights_[tile.source_row(i)] = rows_[(i + 1) * width_ - 1];
  }

  void merge(const LevelReducer& other) {
    gram.merge(other.gram);
    for (std::size_t k = 0; k < sums.size(); ++k)
      kernel().add_dds(other.sums[k].data(), sums[k].size(), sums[k].data());
  }

  GramReducer gram;
  std::vector<std::vector<DoubleDouble>> sums;

 private:
  // Writes w·[a | y | 1] row by row.
  void transpose(const Tile& tile) {
    const std::size_t count = tile.design.rows;
    const ScaledColumn y = unsolved_.target(tile.y);
    const DdMatrixView weights = columns_.dd_at(0);
    const DdMatrixView values = columns_.dd_at(2);
    for (std::size_t i = 0; !weights_.empty() && i < count; ++i) {
      weights.hi[i] = tile.weight(i);
      weights.lo[i] = tile.weights.lo == nullptr ? 0 : tile.weights.lo[i] * tile.weights.scale;
    }
    for (std::size_t j = 0; j < width_; ++j) {
      const DesignColumn term = j + 2 < width_    ? tile.design.columns[j]
                                : j + 2 == width_ ? DesignColumn{y.y, nullptr, y.scale, y.offset, 0}
                                                  : ones_like(y.y);
      for (std::size_t i = 0; i < count; ++i) rows_[i * width_ + j] = Tile::value(term, i);
      if (weights_.empty()) continue;
      for (std::size_t i = 0; i < count; ++i)
        std::tie(values.hi[i], values.lo[i]) =
            std::pair(rows_[i * width_ + j].hi, rows_[i * width_ + j].lo);
      kernel().multiply_columns(values, weights, count, values);
      for (std::size_t i = 0; i < count; ++i) rows_[i * width_ + j] = {values.hi[i], values.lo[i]};
    }
  }

  const Solution& unsolved_;
  std::vector<LevelEffects>& effects_;
  std::span<DoubleDouble> weights_;
  std::size_t width_;
  AlignedBuffer columns_;
  std::vector<DoubleDouble> rows_;
};

}  // namespace

LevelSums LevelSums::of(const Rows& rows, const Solution& unsolved,
                        std::vector<LevelEffects>& effects, std::span<const std::size_t> levels,
                        ParallelFor& runner) {
  std::vector<DoubleDouble> weights(rows.weights == nullptr ? 0 : rows.size());
  for (LevelEffects& each : effects) each.levels.assign(rows.size(), -1);
  TilePlan plan = GramReducer::plan(unsolved.basis->layout(), unsolved.w_exponent, true);
  plan.track_rows = true;
  plan.nanoseconds_per_row += 20;
  // Each part has sums of its own, which must stay small beside its rows.
  plan.least_part_rows = std::max({plan.least_part_rows, rows.size() / 8, 4 * levels[0]});
  LevelReducer found = reduce_tiles(rows, runner, *unsolved.basis, plan, [&](std::size_t capacity) {
    return LevelReducer(unsolved, effects, levels, weights, capacity);
  });
  for (std::size_t j = 0; j < unsolved.terms(); ++j) {
    if (!found.gram.is_in_range(j))
      throw InputError(
          "some term's values are too large or too small for a fit with absorbed effects; rescale "
          "it");
  }
  return {std::move(found.gram.cells[0]), std::move(found.sums), std::move(weights)};
}

}  // namespace leastwise::detail
