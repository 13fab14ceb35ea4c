// rows -> reducer -> summary -> solve: the choice between the two engines, and their passes.
#pragma once

#include <cstddef>

#include "leastwise/model.hpp"
#include "rows.hpp"
#include "solution.hpp"
#include "tasks.hpp"

namespace leastwise::detail {

struct Solved {
  Solution solution;  // with y's offset back in the constant term
  UserCoefficients coefficients;
};

// Under Method::kAuto, sums whose basis is conditioned worse than `max_condition` give way to QR.
Solved solve(Rows rows, const Polynomial& model, Method method, TaskRunner& runner,
             double max_condition = kInfinity);

}  // namespace leastwise::detail
