// The curves of many fits at the same points.
#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include "batch/fits_state.hpp"
#include "predict/evaluate.hpp"

namespace leastwise::detail {

// Writes the values of the fits from `first` to before `end`, in their places among those of all.
Extrapolation evaluate_curves(const FitsState& state, const Inputs& x, std::size_t first,
                              std::size_t end, std::span<double> out, ParallelFor& runner);

}  // namespace leastwise::detail
