// From a model and its data to the basis that QR works in.
#pragma once

#include <memory>

#include "bases/assemble.hpp"
#include "leastwise/model.hpp"
#include "summaries/power_sums.hpp"
#include "support/parallel_for.hpp"

namespace leastwise::detail {

// `stats` holds sums of any degree over the same rows. A polynomial in one variable needs only as
// many distinct x as terms, so for it that test is made here, and throws RankError.
std::shared_ptr<const Basis> choose_basis(const Rows& rows, const Model& model,
                                          const PowerSums& stats, ParallelFor& runner,
                                          bool data_must_decide = true);

inline double centre_of_powers(Range range, const Axis& axis, bool intercept) {
  return intercept ? range.min / 2 + range.max / 2 : -axis.origin;
}

// Polynomials as powers about the middle of each input's range, or about zero without an intercept.
// With `may_skip`, an input of degree one stays about zero if that is near, which saves work.
AxisSource centred_axes(const Box& box, const Units& units, bool may_skip = false);
std::shared_ptr<const Basis> centred_powers(const Rows& rows, const Model& model, const Box& box,
                                            bool may_skip = false);

}  // namespace leastwise::detail
