// Leave-one-out errors r / (1 − h) of nested models, without refits.
//
// On orthonormal terms the leverage h is a running sum upwards. The residual r is a running sum
// downwards from the largest model's, so that small residuals never come from a cancellation.
#pragma once

#include "columns.hpp"

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {

// With one division, which costs as much as twenty multiplications.
LEASTWISE_INLINE void invert_four(Vec (&v)[4]) {
  const Vec inverse = 1 / ((v[0] * v[1]) * (v[2] * v[3]));
  const Vec halves[] = {inverse * (v[2] * v[3]), inverse * (v[0] * v[1])};
  for (std::size_t k = 0; k < 2; ++k) {
    const Vec first = v[2 * k];
    v[2 * k] = halves[k] * v[2 * k + 1];
    v[2 * k + 1] = halves[k] * first;
  }
}

inline bool add_held_out_errors(const HeldOutJob& job) {
  const std::size_t rows = job.design.rows;
  const std::size_t terms = job.design.terms;
  double* const values = job.scratch;
  double* const slacks = job.scratch + terms * kStepRows;
  Vec least_slack = splat(1.0);
  for (std::size_t first = 0; first < rows; first += kStepRows) {
    Vec weight[kUnroll];
    Vec slack[kUnroll];
    for (std::size_t u = 0; u < kUnroll; ++u) {
      weight[u] = load(job.weights, first + u * kLanes, rows).hi;
      slack[u] = splat(1.0);
    }
    // The slacks' space first holds the design's own columns.
    for (std::size_t j = 0; j < terms; ++j) {
      const Term term = job.design.columns[j];
      for (std::size_t u = 0; u < kUnroll; ++u) {
        store(slacks + j * kStepRows + u * kLanes,
              leading_part(term, load(term.hi, first + u * kLanes, rows)));
      }
    }
    for (std::size_t j = 0; j < terms; ++j) {
      Vec value[kUnroll] = {};
      for (std::size_t i = 0; i <= j; ++i) {
        const Vec factor = splat(job.orthonormal[j * terms + i]);
        for (std::size_t u = 0; u < kUnroll; ++u) {
          value[u] = mul_add(load(slacks + i * kStepRows + u * kLanes), factor, value[u]);
        }
      }
      for (std::size_t u = 0; u < kUnroll; ++u)
        store(values + j * kStepRows + u * kLanes, value[u]);
    }
    for (std::size_t j = 0; j < terms; ++j) {
      for (std::size_t u = 0; u < kUnroll; ++u) {
        const Vec value = load(values + j * kStepRows + u * kLanes);
        slack[u] = mul_add(-weight[u] * value, value, slack[u]);
        store(slacks + j * kStepRows + u * kLanes, slack[u]);
      }
    }

    Vec residual[kUnroll];
    Vec trusted[kUnroll] = {};
    for (std::size_t u = 0; u < kUnroll; ++u) {
      residual[u] = load(job.residuals + first + u * kLanes);
      least_slack = min(least_slack, slack[u]);
    }
    for (std::size_t j = terms; j-- > 0;) {
      Vec gains[kUnroll];
      for (std::size_t u = 0; u < kUnroll; ++u) {
        gains[u] = max(load(slacks + j * kStepRows + u * kLanes), splat(kLeastSlack));
      }
      invert_four(gains);
      Vec sum{};
      Vec fourths{};
      for (std::size_t u = 0; u < kUnroll; ++u) {
        const std::size_t at = j * kStepRows + u * kLanes;
        const auto counts = load(slacks + at) >= kLeastSlack;
        const Vec error = counts ? residual[u] * gains[u] : Vec{};
        trusted[u] = counts ? trusted[u] + 1 : trusted[u];
        const Vec square = weight[u] * error * error;
        sum += square;
        fourths = mul_add(square, square, fourths);
        residual[u] = mul_add(load(values + at), splat(job.effects[j]), residual[u]);
      }
      double* const sums = job.squared_errors + 2 * j * kMaxLanes;
      store(sums, load(sums) + sum);
      store(sums + kMaxLanes, load(sums + kMaxLanes) + fourths);
    }
    for (std::size_t u = 0; u < kUnroll; ++u) {
      store(job.trusted_terms + first + u * kLanes, trusted[u]);
    }
  }
  return lane_min(least_slack) < kLeastSlack;
}

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
