// The curves of many fits at the same points.
#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include "many/fits_state.hpp"

namespace leastwise::detail {

inline Extrapolation worse(Extrapolation a, Extrapolation b) {
  return std::pair(a.leverage, a.row) > std::pair(b.leverage, b.row) ? a : b;
}

// Writes the values of the fits from `first` to before `end`, in their places among those of all.
Extrapolation evaluate_curves(const FitsState& state, const Inputs& x, std::size_t first,
                              std::size_t end, std::span<double> out, TaskRunner& runner);

}  // namespace leastwise::detail
