// Singular values of a small matrix by one-sided Jacobi rotations (Hestenes, 1958), with one pair
// of columns in each lane. At this size a call of LAPACK would cost more than the whole solve.
#pragma once

#include "kernels/columns.hpp"

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {

namespace jacobi {

constexpr std::size_t kMaxSize = 2 * kMaxLanes;
constexpr std::size_t kMaxGroups = kMaxLanes / kLanes;

// kLanes pairs of columns, row by row.
struct Group {
  Vec left[kMaxSize];
  Vec right[kMaxSize];
  Vec left_squares;
  Vec right_squares;
};

// Makes each pair orthogonal, and returns whether all of them nearly were.
LEASTWISE_INLINE bool rotate(Group& group, std::size_t size) {
  Vec left_squares{};
  Vec right_squares{};
  Vec overlap{};
  for (std::size_t i = 0; i < size; ++i) {
    left_squares = mul_add(group.left[i], group.left[i], left_squares);
    right_squares = mul_add(group.right[i], group.right[i], right_squares);
    overlap = mul_add(group.left[i], group.right[i], overlap);
  }
  group.left_squares = left_squares;
  group.right_squares = right_squares;
  const Vec gap = right_squares - left_squares;
  const Vec radius = sqrt(gap * gap + 4 * overlap * overlap);
  const Vec adjacent = abs(gap) + radius;
  const Vec length = sqrt(2 * radius * adjacent);
  const auto turns = radius > 0x1p-500;
  const Vec cosine = turns ? adjacent / length : splat(1);
  const Vec sine = turns ? (gap < 0 ? -2 * overlap : 2 * overlap) / length : Vec{};
  for (std::size_t i = 0; i < size; ++i) {
    const Vec turned = mul_add(cosine, group.left[i], -sine * group.right[i]);
    group.right[i] = mul_add(sine, group.left[i], cosine * group.right[i]);
    group.left[i] = turned;
  }
  // A sweep of rotations this small leaves errors of their square.
  constexpr double kSettled = 0x1p-27;
  return lane_max(overlap * overlap - kSettled * kSettled * left_squares * right_squares) <= 0;
}

// Gives each column a new partner, as in a round-robin tournament: the first one stays, and the
// rest move one place around the ring. Lanes past the last pair stay zero.
template <std::size_t... kLane>
LEASTWISE_INLINE void change_partners(Group* groups, std::size_t pairs, std::size_t size,
                                      std::index_sequence<kLane...> /*lanes*/) {
  const std::size_t count = round_up(pairs, kLanes) / kLanes;
  const Vec place = lane_numbers() - static_cast<double>((pairs - 1) % kLanes);
  for (std::size_t i = 0; i < size; ++i) {
    Vec before{};
    for (std::size_t g = 0; g < count; ++g) {
      const Vec left = groups[g].left[i];
      const Vec right = groups[g].right[i];
      const bool is_last = g + 1 == count || g + 1 >= kMaxGroups;
      const Vec up = g == 0 ? __builtin_shufflevector(left, right,
                                                      (kLane == 0   ? 0
                                                       : kLane == 1 ? kLanes
                                                                    : kLane - 1)...)
                            : __builtin_shufflevector(before, left, (kLanes - 1 + kLane)...);
      const Vec down =
          __builtin_shufflevector(right, is_last ? Vec{} : groups[g + 1].right[i], (kLane + 1)...);
      groups[g].left[i] = is_last ? (place > 0 ? Vec{} : up) : up;
      groups[g].right[i] = is_last ? (place == 0 ? left : down) : down;
      before = left;
    }
  }
}

}  // namespace jacobi

inline bool singular_values(const double* matrix, std::size_t size, double* out) {
  using namespace jacobi;
  if (size > kMaxSize) return false;
  const Extent extent = scan(matrix, size * size);
  const int exponent = exponent_above(max(-extent.min, extent.max));
  // Odd sizes and the smallest are made up with columns of zeros.
  const std::size_t pairs = size < 3 ? 2 : (size + 1) / 2;
  Group groups[kMaxGroups] = {};
  for (std::size_t j = 0; j < size; ++j) {
    Group& group = groups[j / 2 / kLanes];
    for (std::size_t i = 0; i < size; ++i) {
      (j % 2 == 0 ? group.left : group.right)[i][j / 2 % kLanes] =
          matrix[j * size + i] * power_of_two(-exponent);
    }
  }
  const std::size_t sweep = 2 * pairs - 1;
  for (std::size_t round = 0, quiet_rounds = 0; quiet_rounds <= sweep; ++round) {
    if (round == 30 * sweep) return false;
    ++quiet_rounds;
    for (std::size_t g = 0; g * kLanes < pairs; ++g) {
      if (!rotate(groups[g], size)) quiet_rounds = 0;
    }
    change_partners(groups, pairs, size, kEachLane);
  }
  for (std::size_t g = 0; g < kMaxGroups; ++g) {
    store(out + 2 * g * kLanes, sqrt(groups[g].left_squares) * power_of_two(exponent));
    store(out + (2 * g + 1) * kLanes, sqrt(groups[g].right_squares) * power_of_two(exponent));
  }
  return true;
}

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
