// Errors that the rows had before any arithmetic: times and integers with more bits than a double,
// and streams that an earlier release kept in float64. No pass can mend these.
#pragma once

#include "leastwise/model.hpp"
#include "solve/coefficients.hpp"

namespace leastwise::detail {

// Widens the error bounds by their effect. The values stay as they are.
void add_input_errors(const Model& model, Solution& solution, UserCoefficients& coefficients);

}  // namespace leastwise::detail
