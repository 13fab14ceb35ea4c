// Double-double arithmetic (Dekker, 1971): a number is the unevaluated sum hi + lo.
//
// Every operation works on doubles and on vectors alike. Errors are a few times 2^-106 of the
// operands, not of the result, which is all that the error bounds in this library assume.
#pragma once

#include "arith/simd.hpp"

namespace leastwise::detail {

template <class T>
struct DoubleWord {
  T hi;
  T lo;
};

using DoubleDouble = DoubleWord<double>;

// A running sum with a third level, for sums that cancel almost completely.
template <class T>
struct TripleWord {
  T hi;
  T mid;
  T lo;
};

inline constexpr double kRoundoff = 0x1p-53;
inline constexpr double kDdRoundoff = 0x1p-106;
inline constexpr DoubleDouble kTwoPi{0x1.921fb54442d18p+2, 0x1.1a62633145c07p-52};

inline namespace LEASTWISE_ISA {

using VecDd = DoubleWord<Vec>;

template <class T>
LEASTWISE_INLINE DoubleWord<T> two_sum(T a, T b) {
  const T sum = a + b;
  const T b_part = sum - a;
  return {sum, (a - (sum - b_part)) + (b - b_part)};
}

// Exact when a is a multiple of b's last place, as it is when |a| >= |b|.
template <class T>
LEASTWISE_INLINE DoubleWord<T> fast_two_sum(T a, T b) {
  const T sum = a + b;
  return {sum, b - (sum - a)};
}

template <class T>
LEASTWISE_INLINE DoubleWord<T> two_prod(T a, T b) {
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
LEASTWISE_INLINE DoubleWord<T> normalized(DoubleWord<T> a) {
  return two_sum(a.hi, a.lo);
}

template <class T>
LEASTWISE_INLINE DoubleWord<T> operator*(DoubleWord<T> a, T b) {
  const DoubleWord<T> product = two_prod(a.hi, b);
  return {product.hi, mul_add(a.lo, b, product.lo)};
}

template <class T>
LEASTWISE_INLINE DoubleWord<T> operator*(DoubleWord<T> a, DoubleWord<T> b) {
  const DoubleWord<T> product = two_prod(a.hi, b.hi);
  return {product.hi, mul_add(a.lo, b.hi, mul_add(a.hi, b.lo, product.lo))};
}

// A sum that is not normalized, for long accumulations.
template <class T>
LEASTWISE_INLINE DoubleWord<T> sloppy_add(DoubleWord<T> a, DoubleWord<T> b) {
  const DoubleWord<T> sum = two_sum(a.hi, b.hi);
  return {sum.hi, a.lo + (b.lo + sum.lo)};
}

// The loose sum of c and a·b. One FMA finds the rounding of the product together with its share of
// the sum's, which saves two additions of eight.
template <class T, class Factor>
LEASTWISE_INLINE DoubleWord<T> sloppy_mul_add(DoubleWord<T> a, Factor b, DoubleWord<T> c) {
  if constexpr (!kHasFma) {
    return sloppy_add(c, a * b);
  } else if constexpr (sizeof(Factor) > sizeof(T)) {
    return sloppy_mul_add(a, b.hi, DoubleWord<T>{c.hi, mul_add(a.hi, b.lo, c.lo)});
  } else {
    const T sum = a.hi * b + c.hi;
    const T product_part = sum - c.hi;
    const T rounding = (c.hi - (sum - product_part)) + mul_add(a.hi, b, -product_part);
    return {sum, mul_add(a.lo, b, c.lo) + rounding};
  }
}

// c − a·b.
template <class T, class Factor>
LEASTWISE_INLINE DoubleWord<T> fnma(DoubleWord<T> c, DoubleWord<T> a, Factor b) {
  const DoubleWord<T> sum = sloppy_mul_add(DoubleWord<T>{-a.hi, -a.lo}, b, c);
  return fast_two_sum(sum.hi, sum.lo);
}

template <class T>
LEASTWISE_INLINE DoubleWord<T> operator+(DoubleWord<T> a, DoubleWord<T> b) {
  const DoubleWord<T> sum = sloppy_add(a, b);
  return fast_two_sum(sum.hi, sum.lo);
}

template <class T>
LEASTWISE_INLINE DoubleWord<T> operator-(DoubleWord<T> a) {
  return {-a.hi, -a.lo};
}

template <class T>
LEASTWISE_INLINE DoubleWord<T> operator-(DoubleWord<T> a, DoubleWord<T> b) {
  return a + -b;
}

template <class T>
LEASTWISE_INLINE DoubleWord<T> operator/(DoubleWord<T> a, DoubleWord<T> b) {
  const T quotient = a.hi / b.hi;
  const DoubleWord<T> product = b * quotient;
  return fast_two_sum(quotient, ((a.hi - product.hi) + (a.lo - product.lo)) / b.hi);
}

// Exact when `factor` is a power of two.
template <class T>
LEASTWISE_INLINE DoubleWord<T> scaled(DoubleWord<T> a, double factor) {
  return {a.hi * factor, a.lo * factor};
}

// Adds a term of the size of the sum's last place.
template <class T>
LEASTWISE_INLINE void add_small(TripleWord<T>& sum, T term) {
  const DoubleWord<T> mid = two_sum(sum.mid, term);
  sum = {sum.hi, mid.hi, sum.lo + mid.lo};
}

template <class T>
LEASTWISE_INLINE void add_to(TripleWord<T>& sum, TripleWord<T> term) {
  const DoubleWord<T> hi = two_sum(sum.hi, term.hi);
  sum = {hi.hi, sum.mid, sum.lo + term.lo};
  add_small(sum, hi.lo);
  add_small(sum, term.mid);
}

// These two are also passed to algorithms, which a forced inline does not allow.
inline DoubleDouble to_dd(double value) { return {value, 0.0}; }

inline double rounded(DoubleDouble a) { return a.hi + a.lo; }

LEASTWISE_INLINE VecDd splat(DoubleDouble a) { return {splat(a.hi), splat(a.lo)}; }

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
