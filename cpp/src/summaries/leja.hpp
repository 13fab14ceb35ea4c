// Chooses the nodes of Newton bases from the data (Reichel, 1990).
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "bases/newton_basis.hpp"
#include "leastwise/model.hpp"
#include "support/parallel_for.hpp"

namespace leastwise::detail {

struct LejaAxis {
  std::shared_ptr<const NewtonBasis> basis;
  std::size_t nonzero_terms;  // the rest vanish on the data, for want of distinct values
};

// One basis for each input, in one pass.
std::vector<LejaAxis> leja_axes(const Rows& rows, const AxisDegrees& wanted, int w_exponent,
                                ParallelFor& runner);

}  // namespace leastwise::detail
