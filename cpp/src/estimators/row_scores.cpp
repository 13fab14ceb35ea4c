#include "estimators/row_scores.hpp"

#include <cmath>

#include "leastwise/errors.hpp"
#include "support/format.hpp"

namespace leastwise::detail {

RowScores::RowScores(const Scoring& scoring, std::size_t capacity)
    : scoring_(scoring),
      terms_(scoring.solution.basis->layout().local_terms),
      space_(capacity, terms_ + 2) {
  if (!scoring.effects.empty()) centred_space_ = AlignedBuffer(capacity, terms_);
  for (std::size_t j = 0; j < terms_; ++j) {
    scores_.push_back(space_.column(j));
    if (!scoring.effects.empty()) centred_.push_back({centred_space_.column(j), nullptr, 1, 0, j});
  }
  if (scoring.is_orthonormal || scoring.kind == CovType::kHc2 || scoring.kind == CovType::kHc3)
    orthonormal_.emplace(scoring.solution, capacity);
}

std::span<const double* const> RowScores::of(const Tile& tile) {
  const Solution& solution = scoring_.solution;
  const std::size_t rows = tile.design.rows;
  const DdMatrixView residuals = space_.dd_at(terms_);
  kernel().residuals(tile.design, solution.coef.data(), solution.target(tile.y), residuals);
  const Tile own = scoring_.effects.empty() ? tile : without_effects(tile, residuals);
  double* const pulls = residuals.hi;
  for (std::size_t i = 0; tile.weights.hi != nullptr && i < rows; ++i) pulls[i] *= tile.weight(i);
  if (scoring_.kind == CovType::kHc2 || scoring_.kind == CovType::kHc3) inflate(tile, pulls);
  if (scoring_.is_orthonormal) orthonormal_->compute(own);
  for (std::size_t j = 0; j < terms_; ++j) {
    const DesignColumn& term = own.design.columns[j];
    const ScaledColumn values = scoring_.is_orthonormal
                                    ? ScaledColumn{orthonormal_->column(j), 1, 0}
                                    : ScaledColumn{term.hi, term.scale, term.offset};
    kernel().weigh_column(values, pulls, rows, space_.column(j));
  }
  return scores_;
}

// The largest effects go first, since they may be most of a value.
Tile RowScores::without_effects(Tile tile, DdMatrixView residuals) {
  const std::size_t width = terms_ + 1;
  for (const LevelEffects& effects : scoring_.effects) {
    const bool is_first = &effects == scoring_.effects.data();
    const double* const levels = tile.inputs[effects.input];
    const auto shares_of = [&](std::size_t i) {
      return &effects
                  .shares[static_cast<std::size_t>(static_cast<std::int32_t>(levels[i])) * width];
    };
    for (std::size_t i = 0; is_first && i < tile.design.rows; ++i) {
      __builtin_prefetch(shares_of(i));
      __builtin_prefetch(shares_of(i) + terms_);
    }
    for (std::size_t j = 0; j < width; ++j) {
      double* const out = j < terms_ ? centred_space_.column(j) : residuals.hi;
      const DesignColumn given = !is_first    ? DesignColumn{out, nullptr, 1, 0, 0}
                                 : j < terms_ ? tile.design.columns[j]
                                              : DesignColumn{residuals.hi, residuals.lo, 1, 0, 0};
      for (std::size_t i = 0; i < tile.design.rows; ++i) {
        const DoubleDouble share = shares_of(i)[j];
        const DoubleDouble value = Tile::value(given, i);
        out[i] = (value.hi - share.hi) + (value.lo - share.lo);
      }
    }
  }
  tile.design.columns = centred_.data();
  return tile;
}

// A row of high leverage draws the fit to itself, so its residual understates its error.
void RowScores::inflate(const Tile& tile, double* pulls) {
  const std::size_t rows = tile.design.rows;
  const double* const leverages = orthonormal_->leverages(tile);
  double* const rests = space_.column(terms_ + 1);
  for (std::size_t i = 0; i < rows; ++i) rests[i] = 1 - tile.weight(i) * leverages[i];
  if (const double least = kernel().scan(rests, rows).min; least < 1e-12) {
    throw InputError(text(
        "row ",
        tile.source_row(static_cast<std::size_t>(std::find(rests, rests + rows, least) - rests)),
        " alone decides some term, so HC2 and HC3 divide zero by zero; use HC1, or leave the row "
        "out"));
  }
  if (scoring_.kind == CovType::kHc2) kernel().root_weights({rests, nullptr, 1}, rows, rests);
  for (std::size_t i = 0; i < rows; ++i) pulls[i] /= rests[i];
}

}  // namespace leastwise::detail
