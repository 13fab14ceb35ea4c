// Whether rows lie exactly on a polynomial, which floating point cannot decide.
#pragma once

#include <span>

#include "data/rows.hpp"
#include "model/terms.hpp"
#include "support/parallel_for.hpp"

namespace leastwise::detail {

// One pass. The rows must determine the monomials.
bool lies_in_span(const Rows& rows, std::span<const Monomial> monomials, ParallelFor& runner);

}  // namespace leastwise::detail
