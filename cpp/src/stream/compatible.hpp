// What rows, or two accumulators, must agree on. Each of these throws if they do not.
#pragma once

#include <optional>

#include "data/fit_spec.hpp"

namespace leastwise::detail {

// The kind of weight that they have together. Rows without weights have a relative weight of one.
Weighting joined(Weighting ours, bool has_rows, Weighting theirs);

void check_same_unit(std::optional<double> ours, std::optional<double> theirs);

void check_chunk(const FitSpec& ours, const Rows& rows, const Options& options);
void check_same_inputs(const FitSpec& ours, const FitSpec& theirs);

}  // namespace leastwise::detail
