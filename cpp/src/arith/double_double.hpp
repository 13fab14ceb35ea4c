// Double-double arithmetic (Dekker, 1971): a number is the unevaluated sum hi + lo.
//
// Every operation works on doubles and on vectors alike. Errors are a few times 2^-106 of the
// operands, not of the result, which is all that the error bounds in this library assume.
#pragma once

#include "arith/simd.hpp"

namespace leastwise::detail {

template <class T>
struct Twofold {
  T hi;
  T lo;
};

using Pair = Twofold<double>;

// A running sum with a third level, for sums that cancel almost completely.
template <class T>
struct Threefold {
  T hi;
  T mid;
  T lo;
};

inline constexpr double kRoundoff = 0x1p-53;
inline constexpr double kPairRoundoff = 0x1p-106;
inline constexpr Pair kTwoPi{0x1.921fb54442d18p+2, 0x1.1a62633145c07p-52};

inline namespace LEASTWISE_ISA {

using VecPair = Twofold<Vec>;

template <class T>
LEASTWISE_INLINE Twofold<T> exact_sum(T a, T b) {
  const T sum = a + b;
  const T b_part = sum - a;
  return {sum, (a - (sum - b_part)) + (b - b_part)};
}

// Exact when a is a multiple of b's last place, as it is when |a| >= |b|.
template <class T>
LEASTWISE_INLINE Twofold<T> ordered_sum(T a, T b) {
  const T sum = a + b;
  return {sum, b - (sum - a)};
}

template <class T>
LEASTWISE_INLINE Twofold<T> exact_product(T a, T b) {
  const T product = a * b;
  if constexpr (kHasFma) {
    return {product, mul_add(a, b, -product)};
  } else {
    constexpr double kSplitter = 0x1p27 + 1;
    const T a_hi = a * kSplitter - (a * kSplitter - a);
    const T b_hi = b * kSplitter - (b * kSplitter - b);
    const T a_lo = a - a_hi;
    const T b_lo = b - b_hi;
    return {product, ((a_hi * b_hi - product) + a_hi * b_lo + a_lo * b_hi) + a_lo * b_lo};
  }
}

// Products and loose sums leave lo a few last places of hi wide; this brings it under half of one.
template <class T>
LEASTWISE_INLINE Twofold<T> normalized(Twofold<T> a) {
  return exact_sum(a.hi, a.lo);
}

template <class T>
LEASTWISE_INLINE Twofold<T> operator*(Twofold<T> a, T b) {
  const Twofold<T> product = exact_product(a.hi, b);
  return {product.hi, mul_add(a.lo, b, product.lo)};
}

template <class T>
LEASTWISE_INLINE Twofold<T> operator*(Twofold<T> a, Twofold<T> b) {
  const Twofold<T> product = exact_product(a.hi, b.hi);
  return {product.hi, mul_add(a.lo, b.hi, mul_add(a.hi, b.lo, product.lo))};
}

// A sum that is not normalized, for long accumulations.
template <class T>
LEASTWISE_INLINE Twofold<T> loose_sum(Twofold<T> a, Twofold<T> b) {
  const Twofold<T> sum = exact_sum(a.hi, b.hi);
  return {sum.hi, a.lo + (b.lo + sum.lo)};
}

// The loose sum of c and a·b. One FMA finds the rounding of the product together with its share of
// the sum's, which saves two additions of eight.
template <class T, class Factor>
LEASTWISE_INLINE Twofold<T> loose_mul_add(Twofold<T> a, Factor b, Twofold<T> c) {
  if constexpr (!kHasFma) {
    return loose_sum(c, a * b);
  } else if constexpr (sizeof(Factor) > sizeof(T)) {
    return loose_mul_add(a, b.hi, Twofold<T>{c.hi, mul_add(a.hi, b.lo, c.lo)});
  } else {
    const T sum = a.hi * b + c.hi;
    const T product_part = sum - c.hi;
    const T rounding = (c.hi - (sum - product_part)) + mul_add(a.hi, b, -product_part);
    return {sum, mul_add(a.lo, b, c.lo) + rounding};
  }
}

// c − a·b.
template <class T, class Factor>
LEASTWISE_INLINE Twofold<T> less_product(Twofold<T> c, Twofold<T> a, Factor b) {
  const Twofold<T> sum = loose_mul_add(Twofold<T>{-a.hi, -a.lo}, b, c);
  return ordered_sum(sum.hi, sum.lo);
}

template <class T>
LEASTWISE_INLINE Twofold<T> operator+(Twofold<T> a, Twofold<T> b) {
  const Twofold<T> sum = loose_sum(a, b);
  return ordered_sum(sum.hi, sum.lo);
}

template <class T>
LEASTWISE_INLINE Twofold<T> operator-(Twofold<T> a) {
  return {-a.hi, -a.lo};
}

template <class T>
LEASTWISE_INLINE Twofold<T> operator-(Twofold<T> a, Twofold<T> b) {
  return a + -b;
}

template <class T>
LEASTWISE_INLINE Twofold<T> operator/(Twofold<T> a, Twofold<T> b) {
  const T quotient = a.hi / b.hi;
  const Twofold<T> product = b * quotient;
  return ordered_sum(quotient, ((a.hi - product.hi) + (a.lo - product.lo)) / b.hi);
}

// Exact when `factor` is a power of two.
template <class T>
LEASTWISE_INLINE Twofold<T> scaled(Twofold<T> a, double factor) {
  return {a.hi * factor, a.lo * factor};
}

// Adds a term of the size of the sum's last place.
template <class T>
LEASTWISE_INLINE void add_small(Threefold<T>& sum, T term) {
  const Twofold<T> mid = exact_sum(sum.mid, term);
  sum = {sum.hi, mid.hi, sum.lo + mid.lo};
}

template <class T>
LEASTWISE_INLINE void add_to(Threefold<T>& sum, Threefold<T> term) {
  const Twofold<T> hi = exact_sum(sum.hi, term.hi);
  sum = {hi.hi, sum.mid, sum.lo + term.lo};
  add_small(sum, hi.lo);
  add_small(sum, term.mid);
}

// These two are also passed to algorithms, which a forced inline does not allow.
inline Pair pair(double value) { return {value, 0.0}; }

inline double rounded(Pair a) { return a.hi + a.lo; }

LEASTWISE_INLINE VecPair splat(Pair a) { return {splat(a.hi), splat(a.lo)}; }

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
