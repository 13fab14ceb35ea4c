// From the products of a model's terms to a solution.
#pragma once

#include <memory>
#include <optional>

#include "summaries/gram_reducer.hpp"

namespace leastwise::detail {

// Whether a solution from products is as good as one from QR, and surely of full rank.
bool is_well_conditioned(const Solution& solution);

// One pass each. `mean` is the fit of a constant to the same rows. Nothing if the products cannot
// hold the model.
std::optional<GramSystem> sum_gram(const Rows& rows, std::shared_ptr<const Basis> basis,
                                   const Solution& mean, ParallelFor& runner);
std::optional<Solution> solve_gram(const Rows& rows, std::shared_ptr<const Basis> basis,
                                   const Solution& mean, ParallelFor& runner);

}  // namespace leastwise::detail
