// rows -> reducer -> summary -> solve: the choice between the two engines, and their passes.
#pragma once

#include <cstdint>
#include <optional>

#include "data/rows.hpp"
#include "leastwise/model.hpp"
#include "solve/coefficients.hpp"
#include "solve/solution.hpp"
#include "summaries/power_sums.hpp"
#include "support/parallel_for.hpp"

namespace leastwise::detail {

// Even the best-spread x loses too much to the sums above this degree.
inline constexpr std::size_t kMaxAutoSumsDegree = 20;

enum class Purpose : std::uint8_t {
  kFit,
  kScores,  // needs the curve and accurate leverages, but not the user's coefficients
};

struct Solved {
  Solution solution;  // with y's offset back in the constant
  UserCoefficients coefficients;
};

// It notes in `rows` whether all are usable. `first_pass` may get a copy of the sums that the first
// pass makes.
Solved solve(Rows& rows, const Model& model, Method method, Purpose purpose, ParallelFor& runner,
             std::optional<PowerSums>* first_pass = nullptr);

// What `solve` gives, if these sums of at least the model's degree are enough for it.
std::optional<Solved> solve_by_sums_alone(const Rows& rows, const PowerSums& sums,
                                          const Model& model);

// The polynomial to try the sums on, if any.
const Polynomial* for_sums(const Polynomial* curve, Method method);

// Whether any other model may be tried on the products of its terms, where QR would cost as
// much as a plain fit of `worth` rows.
bool prefers_gram(const Rows& rows, const Model& model, std::size_t worth, Method method);

// The first pass. It notes in `rows` whether all are usable.
PowerSums scan(Rows& rows, const Polynomial* summed, ParallelFor& runner);

// The fit of a constant, whose residual sum of squares is the spread of y.
Solution intercept_only_fit(const Rows& rows, const PowerSums& sums, ParallelFor& runner);

}  // namespace leastwise::detail
