// The roots of a polynomial that crosses zero cleanly, without the derivatives that an
// MonotonePieces needs.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "kernels/kernel_table.hpp"
#include "support/interval.hpp"

namespace leastwise::detail {

// In ascending order. Nothing if rounding could hide a root, merge two, or put one at an end.
std::optional<std::vector<double>> simple_roots(const NewtonForm& form,
                                                std::span<const DoubleDouble> coef, Range range);

}  // namespace leastwise::detail
