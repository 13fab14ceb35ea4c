// Each row's pull on the fit: its terms times its weighted residual.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "estimators/absorb.hpp"
#include "predict/leverage.hpp"

namespace leastwise::detail {

// What all the parts of a pass share.
struct Scoring {
  const Solution& solution;
  std::span<const LevelEffects> effects;
  CovType kind;
  bool is_orthonormal;  // else the scores are on the internal terms, which is quicker
};

class RowScores {
 public:
  RowScores(const Scoring& scoring, std::size_t capacity);

  // One column for each of the cell's terms, valid until the next call.
  std::span<const double* const> of(const Tile& tile);

 private:
  Tile without_effects(Tile tile, DdMatrixView residuals);
  void inflate(const Tile& tile, double* pulls);

  const Scoring& scoring_;
  std::size_t terms_;
  AlignedBuffer space_;  // the scores, and the residuals' two parts
  AlignedBuffer centred_space_;
  std::vector<DesignColumn> centred_;
  std::vector<const double*> scores_;
  std::optional<OrthonormalValues> orthonormal_;
};

}  // namespace leastwise::detail
