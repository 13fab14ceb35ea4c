// The one place that chooses between power sums, the Gram matrix and QR. It only says what to try
// first: a result that the acceptance rule refuses goes on to refinement or to QR.
#pragma once

#include <cstddef>
#include <cstdint>

#include "leastwise/model.hpp"
#include "leastwise/route.hpp"
#include "solve/solution.hpp"

namespace leastwise::detail {

// Even the best-spread x loses too much to power sums above this degree.
inline constexpr std::size_t kMaxAutoSumsDegree = 20;

enum class Purpose : std::uint8_t {
  kFit,
  kScores,  // needs the curve and accurate leverages, but not the user's coefficients
  kConstrained,
  kRidge,
};

struct Job {
  const Model& model;
  std::size_t inputs;
  Method method = Method::kAuto;
  Purpose purpose = Purpose::kFit;
};

// The polynomial whose power sums to try, if any. The first pass makes them, so this cannot depend
// on the number of rows. Throws if the job's method is impossible.
const Polynomial* for_power_sums(const Job& job);

// The polynomial whose power sums are all that a stream keeps, if any.
const Polynomial* for_streamed_power_sums(const Job& job);

// The polynomial whose power sums many fits make side by side, with one fit in each lane, if any.
const Polynomial* for_lanes(const Job& job);
bool fills_lanes(std::size_t count, std::size_t rows);

// Whether windows of a plane in several inputs go side by side too.
bool rolls_planes(const Job& job);

// Whether the lines of groups are summed as the rows come, and not after sorting them.
bool sums_groups_in_place(std::size_t count, std::size_t rows);

// Whether constrained windows of this length are fitted from merged summaries, and not from their
// rows.
bool merges_windows(std::size_t length);

// Where power sums do not apply: whether to try the Gram matrix before QR.
bool tries_gram(const Job& job, std::size_t rows, bool is_summed_already);
bool tries_gram_of_matrix(std::size_t rows, std::size_t columns);
bool tries_gram_of_windows(const Job& job, std::size_t window);

// Whether so many right-hand sides are solved together from Aᵀy, and not refined one by one.
bool solves_together(std::size_t count);
bool solves_together(std::size_t count, const Factorization& design);

// Whether the Gram matrix of a model with smooths is summed over each row's nonzero terms alone.
bool skips_zeros();

// Whether a linear model is evaluated by its own kernel, and not tile by tile.
bool predicts_directly(std::size_t rows);

}  // namespace leastwise::detail
