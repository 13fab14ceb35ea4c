// The reducer for any basis: Householder QR of √W·[A | y], of which only the triangle is kept.
#pragma once

#include <memory>

#include "basis.hpp"
#include "solution.hpp"
#include "tasks.hpp"

namespace leastwise::detail {

// `mean` is the fit of a constant to the same rows. The result has float64 accuracy until refined.
Solution solve_qr(const Rows& rows, std::shared_ptr<const Basis> basis, const Solution& mean,
                  TaskRunner& runner);

}  // namespace leastwise::detail
