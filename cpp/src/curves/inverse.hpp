// From y back to x.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "curves/curve_state.hpp"

namespace leastwise::detail {

// The values of one block that are not missing, and their inverses.
struct Inverses {
  std::vector<std::size_t> rows;
  std::vector<double> y;
  std::vector<double> x;
};

// Calls `visit` on each block, from any thread. Returns the most doubtful of the inverses.
Extrapolation for_each_inverse(const CurveState& curve, const View& y, const Execution& execution,
                               const std::function<void(const Inverses&, ParallelFor&)>& visit);

// Fills it with NaN, once it has the length of y.
void prepare_output(std::span<double> out, const View& y);

}  // namespace leastwise::detail
