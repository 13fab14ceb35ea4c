#pragma once

#include "constrained/from_qr.hpp"

namespace leastwise::detail {

// The strength with the least leave-one-out error, from 1e-14 to 1e4 times the number of rows.
double choose_ridge(const ConstrainedQr& constrained, const Rows& rows, ParallelFor& runner);

}  // namespace leastwise::detail
