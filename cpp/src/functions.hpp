// Calls the caller's own basis functions, and checks what they return.
#pragma once

#include <span>

#include "leastwise/model.hpp"
#include "rows.hpp"

namespace leastwise::detail {

// Throws if a value is not finite. `x` points at the block's inputs.
void call_function(const Function& function, const Block& block, std::span<const double* const> x,
                   double* out);

// A function that mixes rows, such as x − mean(x), would predict wrongly. This tries a few rows
// twice, in different company, and throws if their values change.
void refuse_row_mixing(std::span<const Function> functions, const Rows& rows);

}  // namespace leastwise::detail
