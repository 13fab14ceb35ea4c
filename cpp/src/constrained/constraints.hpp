// Known points and fixed coefficients, as equations for the internal coefficients.
#pragma once

#include <optional>
#include <span>

#include "constrained/equality_constraints.hpp"
#include "data/fit_spec.hpp"
#include "leastwise/adjustments.hpp"
#include "leastwise/errors.hpp"
#include "solve/solution.hpp"
#include "support/parallel_for.hpp"

namespace leastwise::detail {

// No curve of the model passes through the known points.
class ImpossibleConstraints : public InputError {
 public:
  using InputError::InputError;
};

struct FixedCoefficient {
  std::size_t term;  // in the order of Fit::coef
  double value;
};

struct Constraints {
  const FitSpec& spec;
  const std::optional<KnownPoints>& through;
  std::span<const FixedCoefficient> fixed;
};

// Sets the solution's pins. The fixed coefficients come first among those and among the equations,
// in the same order. Throws if no curve meets all the constraints.
Equations constrain(Solution& solution, const Constraints& constraints, Pivoting pivoting,
                    ParallelFor& runner);

}  // namespace leastwise::detail
