// Residuals and their products with the design, in double-double, for iterative refinement.
#pragma once

#include "kernels/columns.hpp"

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {

// Adds one vector of a design column times `factor`. kWhole promises that all of its rows exist.
template <bool kWhole>
LEASTWISE_INLINE void add_term(VecDd& sum, const DesignColumn& term, std::size_t i,
                               std::size_t rows, VecDd factor) {
  const auto read = [&](const double* values) {
    return kWhole ? load(values + i) : load(values, i, rows);
  };
  sum = term.lo == nullptr ? sloppy_mul_add(factor, leading_part(term, read(term.hi)), sum)
                           : sloppy_mul_add(factor, VecDd{read(term.hi), read(term.lo)}, sum);
}

// Rows past the first kVectors vectors get zeros.
template <bool kWhole, std::size_t kVectors = kUnroll>
LEASTWISE_INLINE void residual_step(const Design& design, const DoubleDouble* coef,
                                    ScaledColumn target, std::size_t first, DdMatrixView out) {
  VecDd residual[kUnroll] = {};
  for (std::size_t u = 0; u < kVectors; ++u) {
    const std::size_t i = first + u * kLanes;
    if (kWhole && target.y != nullptr)
      prefetch(target.y + i, static_cast<std::ptrdiff_t>(design.rows));
    const Vec y = target.y == nullptr ? Vec{} : load(target.y, i, design.rows) * target.scale;
    residual[u] = two_sum(y, splat(-target.offset));
  }
  for (std::size_t j = 0; j < design.terms; ++j) {
    const DesignColumn term = design.columns[j];
    const VecDd factor = splat(-coef[term.index]);
    for (std::size_t u = 0; u < kVectors; ++u)
      add_term<kWhole>(residual[u], term, first + u * kLanes, design.rows, factor);
  }
  for (std::size_t u = 0; u < kUnroll; ++u) {
    store(out, first + u * kLanes, normalized(residual[u]));
  }
}

inline void residuals(const Design& design, const DoubleDouble* coef, ScaledColumn target,
                      DdMatrixView out) {
  std::size_t first = 0;
  for (; first + kStepRows <= design.rows; first += kStepRows) {
    residual_step<true>(design, coef, target, first, out);
  }
  if (first + kLanes < design.rows) {
    residual_step<false>(design, coef, target, first, out);
  } else if (first < design.rows) {
    residual_step<false, 1>(design, coef, target, first, out);
  }
}

inline void residuals_f64(const Design& design, const DoubleDouble* coef, ScaledColumn target,
                          DdMatrixView out) {
  const std::size_t rows = design.rows;
  for (std::size_t first = 0; first < rows; first += kStepRows) {
    const auto read = [&](const double* values, std::size_t u) {
      const std::size_t i = first + u * kLanes;
      return first + kStepRows <= rows ? load(values + i) : load(values, i, rows);
    };
    Vec residual[kUnroll];
    for (std::size_t u = 0; u < kUnroll; ++u)
      residual[u] = read(target.y, u) * target.scale - target.offset;
    for (std::size_t j = 0; j < design.terms; ++j) {
      const DesignColumn term = design.columns[j];
      const Vec factor = splat(-coef[term.index].hi);
      for (std::size_t u = 0; u < kUnroll; ++u) {
        residual[u] = mul_add(leading_part(term, read(term.hi, u)), factor, residual[u]);
      }
    }
    for (std::size_t u = 0; u < kUnroll; ++u) store(out.hi + first + u * kLanes, residual[u]);
  }
}

LEASTWISE_INLINE void add_to(LaneSum& lanes, TripleWord<Vec> part) {
  TripleWord<Vec> total{load(lanes.hi), load(lanes.mid), load(lanes.lo)};
  add_to(total, part);
  store(lanes.hi, total.hi);
  store(lanes.mid, total.mid);
  store(lanes.lo, total.lo);
}

LEASTWISE_INLINE TripleWord<Vec> dot(const DesignColumn& term, DdMatrixView factors,
                                     std::size_t rows) {
  VecDd sum{};
  std::size_t i = 0;
  for (; i + kLanes <= rows; i += kLanes) {
    prefetch(term.hi + i, static_cast<std::ptrdiff_t>(rows));
    add_term<true>(sum, term, i, rows, load(factors, i));
  }
  if (i < rows) add_term<false>(sum, term, i, rows, load(factors, i));
  return {sum.hi, sum.lo, Vec{}};
}

LEASTWISE_INLINE TripleWord<Vec> triple_dot(const DesignColumn& term, DdMatrixView factors,
                                            std::size_t rows) {
  TripleWord<Vec> sum{};
  for (std::size_t i = 0; i < rows; i += kLanes) {
    const VecDd factor = load(factors, i);
    const Vec value = leading_part(term, load(term.hi, i, rows));
    const VecDd large = two_prod(value, factor.hi);
    const VecDd small = two_prod(value, factor.lo);
    add_to(sum, {large.hi, large.lo, small.lo});
    add_small(sum, small.hi);
    if (term.lo != nullptr) add_small(sum, load(term.lo, i, rows) * factor.hi);
  }
  return sum;
}

inline void add_gradient(const Design& design, ScaledColumn target, Weights weights,
                         DdMatrixView residuals, bool triple_precision, LaneSum* gradient,
                         ResidualSums& sums) {
  const std::size_t rows = design.rows;
  VecDd squares{};
  Vec rounding{};
  Vec misfit{};
  for (std::size_t i = 0; i < rows; i += kLanes) {
    const VecDd weight = load(weights, i, rows);
    const VecDd residual = load(residuals, i);
    const VecDd weighted = residual * weight;
    store(residuals, i, weighted);
    squares = sloppy_add(squares, weighted * residual);

    // y is itself a float64, so rounding a fitted value moves it by no more than the residual.
    const Vec size = abs(residual.hi);
    const Vec y = abs(load(target.y, i, rows) * target.scale);
    const Vec moved = min(size, (y + size) * kRoundoff);
    rounding = mul_add(weight.hi * moved, moved, rounding);
    misfit = max(misfit, weight.hi > 0 ? size / (y > 0 ? y : splat(1.0)) : Vec{});
  }
  add_to(sums.squares, {squares.hi, squares.lo, Vec{}});
  sums.rounding += lane_sum(rounding);
  sums.misfit = max(sums.misfit, lane_max(misfit));

  for (std::size_t j = 0; j < design.terms; ++j) {
    const DesignColumn term = design.columns[j];
    add_to(gradient[term.index],
           triple_precision ? triple_dot(term, residuals, rows) : dot(term, residuals, rows));
  }
}

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
