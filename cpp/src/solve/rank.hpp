// The rank rule. With each column scaled to its own size, terms depend on one another if the least
// singular value is below 1e-12 of the greatest. They also do if it is below 4e-16 with each column
// scaled to the size at which its inputs were rounded. Units change neither.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "solve/solution.hpp"
#include "summaries/r_factor.hpp"

namespace leastwise::detail {

using TermNames = std::function<std::vector<std::string>()>;

// A polynomial in one variable needs only as many distinct values as terms.
[[noreturn]] void throw_too_few_values(std::span<const std::string> names,
                                       const Polynomial& polynomial, std::size_t distinct);

[[noreturn]] void throw_too_few_rows(std::size_t rows, std::size_t terms);

// The norm against which each column counts as small.
std::vector<double> column_sizes(const Solution& solution);

// Whether the rule surely holds, from R⁻¹ alone.
bool is_far_from_dependent(const Solution& solution);

// Throws a RankError that names the first set of dependent terms. Terms also pass if the ratio of
// singular values is above `enough`, with each column scaled as its inputs were rounded.
void check_rank(const Solution& solution, const RFactor& triangle, const TermNames& names,
                double enough = kInfinity);

}  // namespace leastwise::detail
