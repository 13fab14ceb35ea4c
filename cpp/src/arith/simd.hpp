// The widest vector of doubles that this translation unit is compiled for.
//
// Inline code that kernels share with the core lives in a namespace named after the instruction
// set. Otherwise the linker could keep a wide copy of a function and crash an older processor.
#pragma once

#include <cstddef>
#include <cstring>
#include <utility>

#ifdef __AVX2__
#include <immintrin.h>
#endif

#ifndef LEASTWISE_ISA
#define LEASTWISE_ISA baseline
#endif

#define LEASTWISE_INLINE [[gnu::always_inline]] inline

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {

#ifdef __AVX512F__
inline constexpr std::size_t kLanes = 8;
#elif defined(__AVX2__)
inline constexpr std::size_t kLanes = 4;
#else
inline constexpr std::size_t kLanes = 2;
#endif

#if defined(__FMA__) || defined(__ARM_FEATURE_FMA) || defined(__FP_FAST_FMA)
inline constexpr bool kHasFma = true;
#else
inline constexpr bool kHasFma = false;
#endif

using Vec = double __attribute__((vector_size(kLanes * sizeof(double))));

// a·b + c, rounded once where the hardware can. libm's emulation is too slow to use elsewhere.
LEASTWISE_INLINE double mul_add(double a, double b, double c) {
  return kHasFma ? __builtin_fma(a, b, c) : a * b + c;
}

LEASTWISE_INLINE Vec mul_add(Vec a, Vec b, Vec c) {
#ifdef __AVX512F__
  return _mm512_fmadd_pd(a, b, c);
#elif defined(__AVX2__)
  return _mm256_fmadd_pd(a, b, c);
#else
  return Vec{mul_add(a[0], b[0], c[0]), mul_add(a[1], b[1], c[1])};
#endif
}

// For values that come in fours.
inline constexpr std::size_t kShortLanes = kLanes < 4 ? kLanes : 4;
using ShortVec = double __attribute__((vector_size(kShortLanes * sizeof(double))));

#ifdef __AVX512F__
LEASTWISE_INLINE ShortVec mul_add(ShortVec a, ShortVec b, ShortVec c) {
  return _mm256_fmadd_pd(a, b, c);
}
#endif

LEASTWISE_INLINE Vec splat(double value) { return value - Vec{}; }

template <class T>
LEASTWISE_INLINE T min(T a, T b) {
  return a < b ? a : b;
}

template <class T>
LEASTWISE_INLINE T max(T a, T b) {
  return a > b ? a : b;
}

LEASTWISE_INLINE double abs(double a) { return __builtin_fabs(a); }

LEASTWISE_INLINE Vec abs(Vec a) {
  using Bits = decltype(a < a);
  return __builtin_bit_cast(Vec, __builtin_bit_cast(Bits, a) & 0x7fffffffffffffff);
}

LEASTWISE_INLINE double sqrt(double a) { return __builtin_sqrt(a); }

LEASTWISE_INLINE Vec sqrt(Vec a) {
#ifdef __AVX512F__
  return _mm512_sqrt_pd(a);
#elif defined(__AVX2__)
  return _mm256_sqrt_pd(a);
#else
  return Vec{sqrt(a[0]), sqrt(a[1])};
#endif
}

// To the nearest integer.
LEASTWISE_INLINE Vec nearest_integer(Vec a) {
  const Vec shift = a < 0 ? splat(-0x1p52) : splat(0x1p52);
  return abs(a) < 0x1p52 ? (a + shift) - shift : a;
}

// 0, 1, 2, ...
LEASTWISE_INLINE Vec lane_numbers() {
  Vec numbers{};
  for (std::size_t lane = 0; lane < kLanes; ++lane) numbers[lane] = static_cast<double>(lane);
  return numbers;
}

// `count` rounded up to a whole number of `step`s.
LEASTWISE_INLINE constexpr std::size_t round_up(std::size_t count, std::size_t step) {
  return (count + step - 1) / step * step;
}

#ifdef __AVX512F__
LEASTWISE_INLINE __mmask8 lanes_before(std::size_t lane) {
  return static_cast<__mmask8>((1U << lane) - 1);
}
#elif defined(__AVX2__)
LEASTWISE_INLINE auto lanes_before(std::size_t lane) {
  return __m256i{0, 1, 2, 3} < static_cast<long long>(lane);
}
#endif

LEASTWISE_INLINE Vec load(const double* values) {
  Vec vector;
  std::memcpy(&vector, values, sizeof vector);
  return vector;
}

// The vector at `first` of an array of `size`, with `padding` in the lanes past its end.
LEASTWISE_INLINE Vec load(const double* values, std::size_t first, std::size_t size,
                          double padding = 0.0) {
  if (first + kLanes <= size) [[likely]] {
    return load(values + first);
  }
  Vec vector = splat(padding);
  if (first >= size) return vector;
#ifdef __AVX512F__
  return _mm512_mask_loadu_pd(vector, lanes_before(size - first), values + first);
#elif defined(__AVX2__)
  const auto inside = lanes_before(size - first);
  return inside ? _mm256_maskload_pd(values + first, __builtin_bit_cast(__m256i, inside)) : vector;
#else
  vector[0] = values[first];
  return vector;
#endif
}

LEASTWISE_INLINE void store(double* values, Vec vector) {
  std::memcpy(values, &vector, sizeof vector);
}

// Stores only the lanes that fall inside an array of `size`.
LEASTWISE_INLINE void store(double* values, std::size_t first, std::size_t size, Vec vector) {
  if (first + kLanes <= size) [[likely]] {
    store(values + first, vector);
    return;
  }
#ifdef __AVX512F__
  if (first < size) _mm512_mask_storeu_pd(values + first, lanes_before(size - first), vector);
#else
  for (std::size_t lane = 0; lane + 1 < kLanes; ++lane) {
    if (first + lane < size) values[first + lane] = vector[lane];
  }
#endif
}

// Combines the lanes pairwise, in a fixed order.
template <class Combine>
LEASTWISE_INLINE double fold_lanes(Vec v, Combine combine) {
#ifdef __AVX512F__
  v = combine(v, __builtin_shufflevector(v, v, 4, 5, 6, 7, 0, 1, 2, 3));
  v = combine(v, __builtin_shufflevector(v, v, 2, 3, 0, 1, 6, 7, 4, 5));
  return combine(v, __builtin_shufflevector(v, v, 1, 0, 3, 2, 5, 4, 7, 6))[0];
#elif defined(__AVX2__)
  v = combine(v, __builtin_shufflevector(v, v, 2, 3, 0, 1));
  return combine(v, __builtin_shufflevector(v, v, 1, 0, 3, 2))[0];
#else
  return combine(v, Vec{v[1], v[0]})[0];
#endif
}

LEASTWISE_INLINE double lane_sum(Vec v) {
  return fold_lanes(v, [](Vec a, Vec b) { return a + b; });
}

// The sums of neighbouring lanes: those of a, then those of b.
template <std::size_t... kLane>
LEASTWISE_INLINE Vec pair_sums(Vec a, Vec b, std::index_sequence<kLane...> /*lanes*/) {
  return __builtin_shufflevector(a, b, (2 * kLane)...) +
         __builtin_shufflevector(a, b, (2 * kLane + 1)...);
}

// Lane j of the result is the sum of vectors[j].
template <std::size_t kCount = kLanes>
LEASTWISE_INLINE Vec lane_sums(const Vec* vectors) {
  if constexpr (kCount == 1) {
    return vectors[0];
  } else {
    return pair_sums(lane_sums<kCount / 2>(vectors), lane_sums<kCount / 2>(vectors + kCount / 2),
                     std::make_index_sequence<kLanes>());
  }
}

LEASTWISE_INLINE double lane_min(Vec v) {
  return fold_lanes(v, [](Vec a, Vec b) { return min(a, b); });
}

LEASTWISE_INLINE double lane_max(Vec v) {
  return fold_lanes(v, [](Vec a, Vec b) { return max(a, b); });
}

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
