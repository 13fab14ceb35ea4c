// Least trimmed squares (Rousseeuw and Van Driessen, 2006): the curve that fits half of the rows
// best.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "estimators/reweighted_rows.hpp"

namespace leastwise::detail {

// Flags the rows that have an input far from the bulk of its values.
std::vector<std::uint8_t> remote_rows(const Rows& rows);

// Fits the rows with a share of one. Where these leave some terms undecided, the others get just
// enough weight to decide them. Throws RankError if even that fails.
Solution fit_members(ReweightedRows& data, const SolveRows& solve);

// Leaves a share of one on that half, and of zero on the others. Every row must be usable. `terms`
// counts the free ones.
Solution fit_best_half(ReweightedRows& data, const SolveRows& solve,
                       std::span<const std::uint8_t> is_remote, std::size_t terms);

}  // namespace leastwise::detail
