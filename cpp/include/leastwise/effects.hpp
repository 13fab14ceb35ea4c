// The parts of an additive model, as they are drawn.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "leastwise/fit.hpp"

namespace leastwise {

// The sets of inputs that the terms of a fit take, in the order of their first terms. The fit must
// have a Smooth with knots.
[[nodiscard]] std::vector<std::vector<std::size_t>> effect_inputs(const Fit& fit);

// The sum of the terms that take just these inputs, less its mean over the fitted rows, and its
// standard error unless `errors` is empty. x has all of the fit's inputs.
void partial_effect(const Fit& fit, std::span<const std::size_t> inputs, const Inputs& x,
                    std::span<double> values, std::span<double> errors,
                    const Execution& execution = {});

}  // namespace leastwise
