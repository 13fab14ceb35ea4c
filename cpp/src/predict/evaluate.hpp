// A solution at given rows. Rows that are left out get NaN.
#pragma once

#include <span>

#include "leastwise/fit.hpp"
#include "solve/solution.hpp"
#include "support/parallel_for.hpp"

namespace leastwise::detail {

// The curve, and the point outside the data at which it is most doubtful.
Extrapolation predict(const Solution& solution, const Rows& points, std::span<double> out,
                      ParallelFor& runner);

// The curve alone. Returns whether some row lies outside the range of the data that were fitted.
bool evaluate(const Solution& solution, const Rows& points, std::span<double> out,
              ParallelFor& runner);

void residuals(const Solution& solution, const Rows& rows, std::span<double> out,
               ParallelFor& runner);

// The same by the route for any basis.
void residuals_by_tiles(const Solution& solution, const Rows& rows, std::span<double> out,
                        ParallelFor& runner);

// Of a row of unit weight, in the solution's units.
void leverages(const Solution& solution, const Rows& points, std::span<double> out,
               ParallelFor& runner);

// Of equals, the earlier.
inline Extrapolation worse(Extrapolation a, Extrapolation b) {
  return a.leverage > b.leverage || (a.leverage == b.leverage && a.row < b.row) ? a : b;
}

// `has_outsider` is false if every point is known to lie within the range of the data.
Extrapolation worst_extrapolation(const Solution& solution, const Rows& points, bool has_outsider,
                                  ParallelFor& runner);

}  // namespace leastwise::detail
