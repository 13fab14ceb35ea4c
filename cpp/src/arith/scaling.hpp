// Scaling by powers of two, which is exact and keeps squares and high powers in range.
#pragma once

#include <cstdint>

#include "arith/simd.hpp"

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {

inline constexpr int kMaxExponent = 1022;
inline constexpr double kInfinity = __builtin_inf();
inline constexpr double kNan = __builtin_nan("");

LEASTWISE_INLINE int clamp_exponent(int exponent) {
  if (exponent < -kMaxExponent) return -kMaxExponent;
  return exponent > kMaxExponent ? kMaxExponent : exponent;
}

// 2^exponent, held within the normal numbers.
LEASTWISE_INLINE double power_of_two(int exponent) {
  return __builtin_bit_cast(double, static_cast<std::uint64_t>(clamp_exponent(exponent) + 1023)
                                        << 52U);
}

// The least e with |value| < 2^e, held where both 2^e and 2^-e are normal.
LEASTWISE_INLINE int exponent_above(double value) {
  const auto bits = __builtin_bit_cast(std::uint64_t, value);
  return clamp_exponent(static_cast<int>((bits >> 52U) & 0x7ffU) - 1022);
}

// value·2^exponent, for any exponent.
LEASTWISE_INLINE double times_power_of_two(double value, int exponent) {
  return exponent == clamp_exponent(exponent) ? value * power_of_two(exponent)
                                              : __builtin_ldexp(value, exponent);
}

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
