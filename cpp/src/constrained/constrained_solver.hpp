// Fits of one source under its known points and ridge, with any coefficients fixed. The source is
// summed once, and factored once if the sums do not suffice.
#pragma once

#include <optional>
#include <span>

#include "constrained/constraints.hpp"
#include "constrained/penalty.hpp"
#include "solve/solve.hpp"

namespace leastwise::detail {

// Throws if the adjustments are impossible, or do not go together.
void check_adjustments(const Adjustments& adjustments, std::size_t terms, Method method);

// What the adjustments ask of a fit.
Purpose purpose_of(const Adjustments& adjustments);

class ConstrainedSolver {
 public:
  ConstrainedSolver(Source& source, const FitSpec& spec, const Adjustments& adjustments,
                    Method method)
      : source_(source), spec_(spec), adjustments_(adjustments), method_(method) {}

  Solved solve(std::span<const FixedCoefficient> fixed = {});

  // After `solve`: the fit of some of the source's rows, under the same penalty as all of them.
  [[nodiscard]] Solution solve_subset(const Subset& subset) const;

  // As given, or as the last `solve` chose it.
  [[nodiscard]] double ridge() const { return ridge_; }

 private:
  Source& source_;
  const FitSpec& spec_;
  const Adjustments& adjustments_;
  Method method_;
  double ridge_ = adjustments_.ridge;
  std::optional<Factored> factored_;
  std::optional<Penalty> penalty_;
};

}  // namespace leastwise::detail
