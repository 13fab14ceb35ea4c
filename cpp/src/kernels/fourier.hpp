// Sines and cosines in double-double. The phase is reduced exactly, so a large x loses nothing.
#pragma once

#include "kernels/columns.hpp"

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {

struct Rotation {
  VecDd sine;
  VecDd cosine;
};

// Taylor's series for sin(a) / a in a², whose last term is below 2^-106 up to a = π/4.
struct SineSeries {
  static constexpr std::size_t kTerms = 14;
  static constexpr std::size_t kPairTerms = 8;  // later ones are below 2^-53

  SineSeries() {
    coef[0] = to_dd(1);
    for (std::size_t k = 1; k < kTerms; ++k) {
      coef[k] = coef[k - 1] / to_dd(-static_cast<double>(2 * k * (2 * k + 1)));
    }
  }

  DoubleDouble coef[kTerms];
};

LEASTWISE_INLINE VecDd signed_sum(VecDd a, Vec a_sign, VecDd b, Vec b_sign) {
  return {a.hi * a_sign + b.hi * b_sign, a.lo * a_sign + b.lo * b_sign};
}

LEASTWISE_INLINE Rotation rotation_by(VecDd turns, const SineSeries& series) {
  const Vec quarters = nearest_integer(turns.hi * 4);
  const VecDd angle = two_sum(turns.hi - quarters / 4, turns.lo) * splat(kTwoPi);
  const VecDd square = angle * angle;
  VecDd sum{};
  for (std::size_t k = SineSeries::kTerms; k-- > SineSeries::kPairTerms;) {
    sum.hi = mul_add(sum.hi, square.hi, splat(series.coef[k].hi));
  }
  for (std::size_t k = SineSeries::kPairTerms; k-- > 0;) {
    const VecDd product = sum * square;
    const VecDd leading = fast_two_sum(splat(series.coef[k].hi), product.hi);
    sum = {leading.hi, leading.lo + (product.lo + series.coef[k].lo)};
  }
  const VecDd sine = sum * angle;

  // Newton's step on the square root, which is well conditioned within an eighth of a turn.
  const VecDd rest = splat(to_dd(1)) - sine * sine;
  const Vec root = sqrt(rest.hi);
  const VecDd cosine{root, (rest - two_prod(root, root)).hi / (root + root)};

  // The sine and cosine of a whole number of quarter turns, from -2 to 2.
  const Vec quarter = quarters - 4 * nearest_integer(quarters / 4);
  const Vec odd = abs(quarter) == 1 ? quarter : Vec{};
  const Vec even = 1 - abs(quarter);
  return {signed_sum(sine, even, cosine, odd), signed_sum(cosine, even, sine, -odd)};
}

inline void fourier_columns(DoubleDouble period, DoubleDouble phase, std::size_t harmonics,
                            const double* x, std::size_t size, DdMatrixView out) {
  const SineSeries series;
  const double scale = power_of_two(-exponent_above(period.hi));
  const VecDd length = splat(scaled(period, scale));
  const VecDd frequency = splat(to_dd(1) / scaled(period, scale));
  const auto stored = [&](std::size_t harmonic, std::size_t i) {
    return Rotation{load(out, 2 * harmonic * out.stride + i),
                    load(out, (2 * harmonic + 1) * out.stride + i)};
  };
  const auto keep = [&](std::size_t harmonic, std::size_t i, const Rotation& rotation) {
    store(out, 2 * harmonic * out.stride + i, rotation.sine);
    store(out, (2 * harmonic + 1) * out.stride + i, rotation.cosine);
  };
  for (std::size_t i = 0; i < size; i += kLanes) {
    const Vec position = load(x, i, size) * scale;
    const VecDd whole = length * nearest_integer(position * frequency.hi);
    const VecDd turns = two_sum(position - whole.hi, -whole.lo) * frequency;
    keep(0, i, rotation_by(sloppy_add(turns, splat(phase)), series));
  }
  for (std::size_t harmonic = 1; harmonic < harmonics; ++harmonic) {
    for (std::size_t i = 0; i < size; i += kLanes) {
      const Rotation a = stored(harmonic / 2, i);
      const Rotation b = stored((harmonic - 1) / 2, i);
      keep(harmonic, i,
           {a.sine * b.cosine + a.cosine * b.sine, a.cosine * b.cosine - a.sine * b.sine});
    }
  }
}

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
