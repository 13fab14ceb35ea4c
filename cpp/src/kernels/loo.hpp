// Leave-one-out errors r / (1 − h) of nested models, without refits.
//
// On orthonormal terms, r and 1 − h are running sums. They run down from the largest model's, so
// that small residuals never come from a cancellation.
#pragma once

#include "kernels/columns.hpp"

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {

namespace held_out {

// Where vectors are wide, one division costs as much as twenty multiplications.
LEASTWISE_INLINE void invert_four(Vec (&v)[4]) {
  if constexpr (kLanes < 8) {
    for (Vec& value : v) value = 1 / value;
    return;
  }
  const Vec inverse = 1 / ((v[0] * v[1]) * (v[2] * v[3]));
  const Vec halves[] = {inverse * (v[2] * v[3]), inverse * (v[0] * v[1])};
  for (std::size_t k = 0; k < 2; ++k) {
    const Vec first = v[2 * k];
    v[2 * k] = halves[k] * v[2 * k + 1];
    v[2 * k + 1] = halves[k] * first;
  }
}

// Replaces kStepRows rows of the design by their orthonormal terms. It works from the last term
// back, two at a time, which keeps twice as many sums in flight.
LEASTWISE_INLINE void orthonormalize(const double* factors, std::size_t terms, double* values) {
  for (std::size_t end = terms; end > 0; end -= end > 1 ? 2 : 1) {
    const std::size_t rows[] = {end - 1, end > 1 ? end - 2 : 0};
    Vec sums[2][kUnroll] = {};
    for (std::size_t i = 0; i < end; ++i) {
      const Vec factor[] = {splat(factors[rows[0] * terms + i]),
                            splat(factors[rows[1] * terms + i])};
      for (std::size_t u = 0; u < kUnroll; ++u) {
        const Vec value = load(values + i * kStepRows + u * kLanes);
        for (std::size_t k = 0; k < 2; ++k) sums[k][u] = mul_add(value, factor[k], sums[k][u]);
      }
    }
    for (std::size_t k = 0; k < 2; ++k) {
      for (std::size_t u = 0; u < kUnroll; ++u)
        store(values + rows[k] * kStepRows + u * kLanes, sums[k][u]);
    }
  }
}

// Of kStepRows rows of unit weight, whose orthonormal terms it leaves in `values`.
LEASTWISE_INLINE void add_leverages(const Design& design, std::size_t first, const double* factors,
                                    double* values, Vec* leverages) {
  const std::size_t rows = design.rows;
  for (std::size_t j = 0; j < design.terms; ++j) {
    const DesignColumn term = design.columns[j];
    for (std::size_t u = 0; u < kUnroll; ++u) {
      const std::size_t i = first + u * kLanes;
      const Vec stored = first + kStepRows <= rows ? load(term.hi + i) : load(term.hi, i, rows);
      store(values + j * kStepRows + u * kLanes, leading_part(term, stored));
    }
  }
  orthonormalize(factors, design.terms, values);
  for (std::size_t j = 0; j < design.terms; ++j) {
    for (std::size_t u = 0; u < kUnroll; ++u) {
      const Vec value = load(values + j * kStepRows + u * kLanes);
      leverages[u] = mul_add(value, value, leverages[u]);
    }
  }
}

// kLevered allows for rows with too little of 1 − h, which are not counted.
template <bool kLevered>
LEASTWISE_INLINE void add_errors(const HeldOutJob& job, std::size_t first, const Vec* weight,
                                 Vec* one_minus_h) {
  const std::size_t terms = job.design.terms;
  Vec residual[kUnroll];
  Vec trusted[kUnroll];
  for (std::size_t u = 0; u < kUnroll; ++u) {
    residual[u] = load(job.residuals + first + u * kLanes);
    trusted[u] = splat(static_cast<double>(terms));
  }
  for (std::size_t j = terms; j-- > 0;) {
    Vec gains[kUnroll];
    for (std::size_t u = 0; u < kUnroll; ++u)
      gains[u] = kLevered ? max(one_minus_h[u], splat(kLeastOneMinusH)) : one_minus_h[u];
    invert_four(gains);
    double* const sums = job.squared_errors + 2 * j * kMaxLanes;
    Vec squares = load(sums);
    Vec fourths = load(sums + kMaxLanes);
    for (std::size_t u = 0; u < kUnroll; ++u) {
      Vec error = residual[u] * gains[u];
      if constexpr (kLevered) {
        error = one_minus_h[u] >= kLeastOneMinusH ? error : Vec{};
        trusted[u] = one_minus_h[u] >= kLeastOneMinusH ? trusted[u] : trusted[u] - 1;
      }
      const Vec square = weight[u] * error * error;
      squares += square;
      fourths = mul_add(square, square, fourths);
      const Vec value = load(job.scratch + j * kStepRows + u * kLanes);
      residual[u] = mul_add(value, splat(job.effects[j]), residual[u]);
      one_minus_h[u] = mul_add(weight[u] * value, value, one_minus_h[u]);
    }
    store(sums, squares);
    store(sums + kMaxLanes, fourths);
  }
  for (std::size_t u = 0; u < kUnroll; ++u)
    store(job.trusted_terms + first + u * kLanes, trusted[u]);
}

}  // namespace held_out

inline void leverages_f64(const Design& design, const double* triangle, double* scratch,
                          double* out) {
  for (std::size_t first = 0; first < design.rows; first += kStepRows) {
    Vec sums[kUnroll] = {};
    held_out::add_leverages(design, first, triangle, scratch, sums);
    for (std::size_t u = 0; u < kUnroll; ++u) store(out + first + u * kLanes, sums[u]);
  }
}

inline bool add_held_out_errors(const HeldOutJob& given) {
  using namespace held_out;
  const HeldOutJob job = given;  // a local copy cannot alias the sums
  const std::size_t rows = job.design.rows;
  bool any_levered = false;
  for (std::size_t first = 0; first < rows; first += kStepRows) {
    Vec one_minus_h[kUnroll] = {};
    add_leverages(job.design, first, job.inverse_r, job.scratch, one_minus_h);
    Vec weight[kUnroll];
    Vec least = splat(1.0);
    for (std::size_t u = 0; u < kUnroll; ++u) {
      weight[u] = load(job.weights, first + u * kLanes, rows).hi;
      one_minus_h[u] = 1 - weight[u] * one_minus_h[u];
      least = min(least, one_minus_h[u]);
    }
    if (lane_min(least) >= kLeastOneMinusH) {
      add_errors<false>(job, first, weight, one_minus_h);
    } else {
      add_errors<true>(job, first, weight, one_minus_h);
      any_levered = true;
    }
  }
  return any_levered;
}

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
