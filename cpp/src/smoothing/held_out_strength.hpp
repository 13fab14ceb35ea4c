// The strength of a single penalty, by exact leave-one-out.
#pragma once

#include <optional>

#include "smoothing/penalized_system.hpp"
#include "smoothing/sparse_design.hpp"

namespace leastwise::detail {

// Rows with equal inputs are left out together. Nothing if some cannot be predicted from the
// others.
std::optional<double> strength_by_leave_one_out(PenalizedSystem& system, const SparseDesign& design,
                                                const Rows& rows, const Solution& unsolved,
                                                ParallelFor& runner);

}  // namespace leastwise::detail
