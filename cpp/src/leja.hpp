// Chooses the nodes of a Newton basis from the data (Reichel, 1990).
#pragma once

#include <memory>

#include "leastwise/model.hpp"
#include "newton_basis.hpp"
#include "power_sums.hpp"

namespace leastwise::detail {

// Throws RankError if x has fewer distinct values than the model has terms.
std::shared_ptr<const NewtonBasis> leja_basis(const Rows& rows, const PowerSums& survey,
                                              const Polynomial& model, TaskRunner& runner);

}  // namespace leastwise::detail
