// The route for any basis: Householder QR of √W·[A | y], of which only the triangle is kept.
#pragma once

#include <memory>

#include "bases/basis.hpp"
#include "solve/solution.hpp"
#include "summaries/r_factor.hpp"
#include "support/parallel_for.hpp"

namespace leastwise::detail {

// Terms span a constant if they fit it to this root mean square.
inline constexpr double kConstantMisfit = 1e-12;

struct QrOptions {
  bool has_given_terms = false;     // which may need scaling and centring
  bool seek_constant = false;       // find out whether the terms span one, if the basis cannot say
  bool always_standardize = false;  // which also finds a given term that is constant
};

struct Factored {
  Solution solution;  // of float64 accuracy until refined, and meaningless unless of full rank
  RFactor triangle;
};

Factored solve_qr(const Rows& rows, const std::shared_ptr<const Basis>& basis,
                  const ColumnStats& stats, QrOptions options, ParallelFor& runner);

// The last step of that, for a solution that has only its statistics and its basis.
Factored solve_r_factor(Solution solution, RFactor triangle, bool with_ones);

}  // namespace leastwise::detail
