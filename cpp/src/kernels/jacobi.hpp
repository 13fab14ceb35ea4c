// Singular values of a small matrix by one-sided Jacobi rotations (Hestenes, 1958), with one pair
// of columns in each lane. At this size a call of LAPACK would cost more than the whole solve.
#pragma once

#include "columns.hpp"

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {

// Gives each column a new partner, as in a round-robin tournament: the first one stays, and the
// rest move one place around the ring. `last` is true in the last lane in use.
template <class Mask, std::size_t... kLane>
LEASTWISE_INLINE void change_partners(Vec& left, Vec& right, Mask last,
                                      std::index_sequence<kLane...> /*lanes*/) {
  const Vec moved_down = __builtin_shufflevector(right, right, ((kLane + 1) % kLanes)...);
  const Vec moved_up = __builtin_shufflevector(left, right,
                                               (kLane == 0   ? 0
                                                : kLane == 1 ? kLanes
                                                             : kLane - 1)...);
  right = last ? left : moved_down;
  left = moved_up;
}

inline bool singular_values(const double* matrix, std::size_t size, double* out) {
  if (size > 2 * kLanes) return false;
  const Extent extent = scan(matrix, size * size);
  const int exponent = exponent_above(__builtin_fmax(-extent.min, extent.max));
  // Odd sizes and the smallest are made up with columns of zeros.
  const std::size_t pairs = size < 3 ? 2 : (size + 1) / 2;
  Vec left[2 * kLanes] = {};
  Vec right[2 * kLanes] = {};
  for (std::size_t j = 0; j < size; ++j) {
    for (std::size_t i = 0; i < size; ++i) {
      (j % 2 == 0 ? left : right)[i][j / 2] = matrix[j * size + i] * power_of_two(-exponent);
    }
  }
  const auto in_use = lane_numbers() < static_cast<double>(pairs);
  const auto last = lane_numbers() == static_cast<double>(pairs - 1);
  const std::size_t sweep = 2 * pairs - 1;
  // A sweep of rotations this small leaves errors of their square.
  constexpr double kSettled = 0x1p-27;
  std::size_t quiet_rounds = 0;
  for (std::size_t round = 0;; ++round) {
    Vec left_squares{};
    Vec right_squares{};
    Vec overlap{};
    for (std::size_t i = 0; i < size; ++i) {
      left_squares = mul_add(left[i], left[i], left_squares);
      right_squares = mul_add(right[i], right[i], right_squares);
      overlap = mul_add(left[i], right[i], overlap);
    }
    if (quiet_rounds == sweep) {
      double norms[2 * kLanes];
      store(norms, sqrt(left_squares) * power_of_two(exponent));
      store(norms + pairs, sqrt(right_squares) * power_of_two(exponent));
      for (std::size_t j = 0; j < 2 * pairs; ++j) out[j] = norms[j];
      return true;
    }
    if (round == 30 * sweep) return false;
    const Vec excess = overlap * overlap - kSettled * kSettled * left_squares * right_squares;
    quiet_rounds = lane_max(in_use ? excess : Vec{}) > 0 ? 0 : quiet_rounds + 1;

    const Vec gap = right_squares - left_squares;
    const Vec radius = sqrt(gap * gap + 4 * overlap * overlap);
    const Vec adjacent = abs(gap) + radius;
    const Vec length = sqrt(2 * radius * adjacent);
    const auto turns = in_use & (radius > 0x1p-500);
    const Vec cosine = turns ? adjacent / length : splat(1);
    const Vec sine = turns ? (gap < 0 ? -2 * overlap : 2 * overlap) / length : Vec{};
    for (std::size_t i = 0; i < size; ++i) {
      const Vec turned = mul_add(cosine, left[i], -sine * right[i]);
      right[i] = mul_add(sine, left[i], cosine * right[i]);
      left[i] = turned;
      change_partners(left[i], right[i], last, std::make_index_sequence<kLanes>());
    }
  }
}

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
