// Leave-one-out errors r / (1 − h) at several strengths of a ridge.
#pragma once

#include "kernels/loo.hpp"

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {

// Writes the values of kStepRows rows along each direction, and their squares beside them.
LEASTWISE_INLINE void project_rows(const RidgeJob& job, std::size_t first) {
  const std::size_t rows = job.design.rows;
  for (std::size_t k = 0; k < job.size; k += 2) {
    Vec sums[2][kUnroll] = {};
    for (std::size_t j = 0; j < job.design.terms; ++j) {
      const DesignColumn term = job.design.columns[j];
      const double* const factors = job.directions + term.index * job.size + k;
      for (std::size_t u = 0; u < kUnroll; ++u) {
        const std::size_t i = first + u * kLanes;
        const Vec value = leading_part(
            term, first + kStepRows <= rows ? load(term.hi + i) : load(term.hi, i, rows));
        for (std::size_t m = 0; m < 2; ++m)
          sums[m][u] = mul_add(value, splat(factors[m]), sums[m][u]);
      }
    }
    for (std::size_t m = 0; m < 2; ++m) {
      for (std::size_t u = 0; u < kUnroll; ++u) {
        double* const place = job.scratch + 2 * (k + m) * kStepRows + u * kLanes;
        store(place, sums[m][u]);
        store(place + kStepRows, sums[m][u] * sums[m][u]);
      }
    }
  }
}

inline void add_ridge_errors(const RidgeJob& given) {
  constexpr double kLeastRidgeOneMinusH = 1e-6;
  const RidgeJob job = given;  // a local copy cannot alias the sums
  for (std::size_t first = 0; first < job.design.rows; first += kStepRows) {
    project_rows(job, first);
    Vec weight[kUnroll];
    for (std::size_t u = 0; u < kUnroll; ++u)
      weight[u] = load(job.weights, first + u * kLanes, job.design.rows).hi;
    for (std::size_t at = 0; at < job.ridges; ++at) {
      Vec residual[kUnroll];
      Vec one_minus_h[kUnroll] = {};
      for (std::size_t u = 0; u < kUnroll; ++u)
        residual[u] = load(job.residuals + first + u * kLanes);
      for (std::size_t k = 0; k < job.size; ++k) {
        const Vec effect = splat(job.effects[at * job.size + k]);
        const Vec gain = splat(job.gains[at * job.size + k]);
        for (std::size_t u = 0; u < kUnroll; ++u) {
          const double* const place = job.scratch + 2 * k * kStepRows + u * kLanes;
          residual[u] = mul_add(load(place), effect, residual[u]);
          one_minus_h[u] = mul_add(load(place + kStepRows), gain, one_minus_h[u]);
        }
      }
      Vec least = splat(1.0);
      for (std::size_t u = 0; u < kUnroll; ++u) {
        one_minus_h[u] = mul_add(-weight[u], one_minus_h[u], splat(1.0));
        least = min(least, one_minus_h[u]);
      }
      held_out::invert_four(one_minus_h);
      Vec squares = load(job.squared_errors + at * kMaxLanes);
      for (std::size_t u = 0; u < kUnroll; ++u) {
        const Vec error = residual[u] * one_minus_h[u];
        squares = mul_add(weight[u] * error, error, squares);
      }
      store(job.squared_errors + at * kMaxLanes,
            least >= kLeastRidgeOneMinusH ? squares : splat(kInfinity));
    }
  }
}

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
