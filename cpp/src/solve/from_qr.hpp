// The engine for any basis: Householder QR of √W·[A | y], of which only the triangle is kept.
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

// `mean` is the fit of a constant to the same rows.
Factored solve_qr(const Rows& rows, const std::shared_ptr<const Basis>& basis, const Solution& mean,
                  QrOptions options, ParallelFor& runner);

// The last step of that, for a solution that `restart` has set up.
Factored solve_r_factor(Solution solution, RFactor triangle, bool with_ones);

// Starts a solution over, from zero, for the y whose fit by a constant is `mean`.
void restart(Solution& solution, const Solution& mean);

}  // namespace leastwise::detail
