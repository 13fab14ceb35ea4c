// Fits of models with smooths.
#pragma once

#include <span>

#include "data/fit_spec.hpp"
#include "leastwise/adjustments.hpp"
#include "solve/from_gram.hpp"
#include "support/parallel_for.hpp"

namespace leastwise::detail {

// Throws if the model has smooths, and they do not go with these.
void check_smooths(const Model& model, const Adjustments& adjustments, const Options& options);

// `held` is empty, or has every penalty's lam in place of the model's.
Solved fit_smooths(Rows rows, const Model& model, std::span<const double> held,
                   ParallelFor& runner);

// From a summary alone, and yet to be concluded. `whole` is as for PenalizedSystem.
Solution penalized_fit(const GramSystem& summary, const FitSpec& spec, ParallelFor& runner,
                       const Gram* whole = nullptr);

}  // namespace leastwise::detail
