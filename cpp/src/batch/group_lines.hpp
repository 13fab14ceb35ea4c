// A line for each group, from one pass over rows in any order.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "batch/series.hpp"

namespace leastwise::detail {

// Returns the groups that need their rows again, or nothing if this route does not suit the job.
std::optional<std::vector<std::size_t>> fit_group_lines(const Series& whole, const View& groups,
                                                        FitsState& state, ParallelFor& runner);

}  // namespace leastwise::detail
