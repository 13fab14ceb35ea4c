// From the products of a model's terms to a solution.
#pragma once

#include <memory>
#include <optional>

#include "summaries/gram_reducer.hpp"

namespace leastwise::detail {

// Whether a solution from products is as good as one from QR, and surely of full rank.
bool is_sound(const Solution& solution);

// One pass each. `mean` is the fit of a constant to the same rows. Nothing if the products cannot
// hold the model.
std::optional<Summed> sum_products(const Rows& rows, std::shared_ptr<const Basis> basis,
                                   const Solution& mean, TaskRunner& runner);
std::optional<Solution> solve_products(const Rows& rows, std::shared_ptr<const Basis> basis,
                                       const Solution& mean, TaskRunner& runner);

}  // namespace leastwise::detail
