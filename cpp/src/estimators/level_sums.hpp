// The reducer behind absorbed effects: the Gram matrix of [A | y], and its weighted sums by level.
#pragma once

#include <cstddef>
#include <vector>

#include "estimators/absorb.hpp"
#include "summaries/gram_reducer.hpp"

namespace leastwise::detail {

struct LevelSums {
  // Also notes each row's levels in `effects`.
  static LevelSums of(const Rows& rows, const Solution& unsolved,
                      std::vector<LevelEffects>& effects, std::span<const std::size_t> levels,
                      ParallelFor& runner);

  [[nodiscard]] std::span<const DoubleDouble> at(std::size_t input, std::size_t level) const {
    return std::span(sums[input]).subspan(level * (gram.size() + 1), gram.size() + 1);
  }
  [[nodiscard]] DoubleDouble weight(std::size_t row) const {
    return weights.empty() ? to_dd(1) : weights[row];
  }

  Gram gram;
  std::vector<std::vector<DoubleDouble>> sums;  // for each level: of the terms, of y and of one
  std::vector<DoubleDouble> weights;            // of each row, unless all are one
};

}  // namespace leastwise::detail
