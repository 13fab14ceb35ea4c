// Residuals and their products with the design, in double-double, for iterative refinement.
#pragma once

#include "columns.hpp"

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {

// One vector of a design column times `factor`. kWhole promises that all of its rows exist.
template <bool kWhole>
LEASTWISE_INLINE VecPair term_times(const Term& term, std::size_t i, std::size_t rows,
                                    VecPair factor) {
  const auto read = [&](const double* values) {
    return (kWhole ? load(values + i) : load(values, i, rows)) * term.scale;
  };
  if (term.lo == nullptr) return factor * read(term.hi);
  return factor * VecPair{read(term.hi), read(term.lo)};
}

template <bool kWhole>
LEASTWISE_INLINE void residual_step(const Design& design, const Pair* coef, Target target,
                                    std::size_t first, Columns out) {
  VecPair residual[kUnroll];
  for (std::size_t u = 0; u < kUnroll; ++u) {
    const std::size_t i = first + u * kLanes;
    const Vec y = target.y == nullptr ? Vec{} : load(target.y, i, design.rows) * target.scale;
    residual[u] = exact_sum(y, splat(-target.offset));
  }
  for (std::size_t j = 0; j < design.terms; ++j) {
    const Term term = design.columns[j];
    const VecPair factor = splat(-coef[j]);
    for (std::size_t u = 0; u < kUnroll; ++u) {
      residual[u] =
          loose_sum(residual[u], term_times<kWhole>(term, first + u * kLanes, design.rows, factor));
    }
  }
  for (std::size_t u = 0; u < kUnroll; ++u) {
    store(out, first + u * kLanes, normalized(residual[u]));
  }
}

inline void residuals(const Design& design, const Pair* coef, Target target, Columns out) {
  std::size_t first = 0;
  for (; first + kStepRows <= design.rows; first += kStepRows) {
    residual_step<true>(design, coef, target, first, out);
  }
  if (first < design.rows) residual_step<false>(design, coef, target, first, out);
}

LEASTWISE_INLINE void add_to(LaneSum& total, VecPair part) {
  const Columns lanes{total.hi, total.lo, 0};
  store(lanes, 0, load(lanes, 0) + normalized(part));
}

inline void add_gradient(const Design& design, Target target, Weights weights, Columns residuals,
                         LaneSum* gradient, ResidualSums& sums) {
  const std::size_t rows = design.rows;
  VecPair squares{};
  Vec rounding{};
  Vec misfit{};
  for (std::size_t i = 0; i < rows; i += kLanes) {
    const VecPair weight = load(weights, i, rows);
    const VecPair residual = load(residuals, i);
    const VecPair weighted = residual * weight;
    store(residuals, i, weighted);
    squares = loose_sum(squares, weighted * residual);

    // y is itself a float64, so rounding a fitted value moves it by no more than the residual.
    const Vec size = abs(residual.hi);
    const Vec y = abs(load(target.y, i, rows) * target.scale);
    const Vec moved = min(size, (y + size) * kRoundoff);
    rounding = mul_add(weight.hi * moved, moved, rounding);
    misfit = max(misfit, weight.hi > 0 ? size / (y > 0 ? y : splat(1.0)) : Vec{});
  }
  add_to(sums.squares, squares);
  sums.rounding += lane_sum(rounding);
  sums.misfit = __builtin_fmax(sums.misfit, lane_max(misfit));

  for (std::size_t j = 0; j < design.terms; ++j) {
    const Term term = design.columns[j];
    VecPair sum{};
    std::size_t i = 0;
    for (; i + kLanes <= rows; i += kLanes) {
      sum = loose_sum(sum, term_times<true>(term, i, rows, load(residuals, i)));
    }
    if (i < rows) sum = loose_sum(sum, term_times<false>(term, i, rows, load(residuals, i)));
    add_to(gradient[j], sum);
  }
}

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
