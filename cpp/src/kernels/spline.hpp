// The B-splines of one interval in double-double, by the recurrence of Cox and de Boor.
#pragma once

#include "kernels/columns.hpp"

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {

inline void spline_columns(const double* knots, std::size_t degree, double x_scale, const double* x,
                           std::size_t size, DdMatrixView out) {
  for (std::size_t i = 0; i < size; i += kLanes) store(out, i, splat(to_dd(1)));
  for (std::size_t order = 1; order <= degree; ++order) {
    // Each spline of the order below gives a rising share to the next, and keeps the rest.
    for (std::size_t j = order; j-- > 0;) {
      const double start = *(knots + j + 1 - order);
      const VecDd slope = splat(to_dd(1) / two_sum(knots[j + 1], -start));
      for (std::size_t i = 0; i < size; i += kLanes) {
        const std::size_t at = j * out.stride + i;
        const VecDd value = load(out, at);
        const VecDd rise = two_sum(load(x, i, size, x[0]) * x_scale, splat(-start)) * slope;
        const VecDd share = value * rise;
        store(out, at + out.stride, j + 1 == order ? share : load(out, at + out.stride) + share);
        store(out, at, value - share);
      }
    }
  }
}

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
