// Power sums as the normal equations that they stand for.
#pragma once

#include "leastwise/model.hpp"
#include "solve/from_gram.hpp"
#include "summaries/power_sums.hpp"

namespace leastwise::detail {

// From sums of any degree. One dominant weight can leave `centered_tss` inaccurate.
ColumnStats stats_of(const PowerSums& sums);

// The sums must be of at least the model's degree.
GramSystem as_gram(const PowerSums& sums, const Polynomial& model, const Axis& axis = {});

}  // namespace leastwise::detail
