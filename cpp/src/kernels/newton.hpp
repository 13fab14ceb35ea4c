// Polynomials in Newton's form: choosing nodes, making columns, evaluating and expanding.
#pragma once

#include "kernels/columns.hpp"

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {

inline std::size_t leja_step(ScaledColumn distances, double* scores, std::size_t size,
                             double rescale) {
  Vec best[kUnroll] = {};
  for (std::size_t first = 0; first < size; first += kStepRows) {
    for (std::size_t u = 0; u < kUnroll; ++u) {
      const std::size_t i = first + u * kLanes;
      const Vec distance = abs(load(distances.y, i, size) * distances.scale - distances.offset);
      const Vec score = load(scores, i, size) * rescale * distance;
      store(scores, i, size, score);
      best[u] = max(best[u], score);
    }
  }
  for (std::size_t u = 1; u < kUnroll; ++u) best[0] = max(best[0], best[u]);
  const double top = lane_max(best[0]);
  // Only the lane that holds the maximum is searched.
  std::size_t position = 0;
  while (best[0][position] != top) ++position;
  while (scores[position] != top) position += kLanes;
  return position;
}

// The factors (u − node)·scale of successive steps, for kVectors vectors of rows. kWhole promises
// that all of those exist.
template <std::size_t kVectors, bool kWhole = false>
class NewtonFactors {
 public:
  LEASTWISE_INLINE NewtonFactors(const NewtonForm& form, const double* x, std::size_t first,
                                 std::size_t size) {
    for (std::size_t u = 0; u < kVectors; ++u) {
      const std::size_t i = first + u * kLanes;
      if (u * kLanes % 8 == 0) prefetch(x + first, static_cast<std::ptrdiff_t>(size + u * kLanes));
      scaled_x[u] = (kWhole ? load(x + i) : load(x, i, size, x[0])) * form.x_scale;
    }
  }

  LEASTWISE_INLINE void set(double node, double scale) {
    for (std::size_t u = 0; u < kVectors; ++u) {
      factors_[u] = node == 0 ? VecDd{scaled_x[u], Vec{}} : two_sum(scaled_x[u], splat(-node));
      if (scale != 1) factors_[u] = scaled(factors_[u], scale);
    }
  }

  // Powers about one centre repeat their factor, which is then not computed again.
  LEASTWISE_INLINE void move_to(double node, double scale) {
    if (node != node_ || scale != scale_) set(node_ = node, scale_ = scale);
  }

  LEASTWISE_INLINE VecDd operator[](std::size_t u) const { return factors_[u]; }

  Vec scaled_x[kVectors];

 private:
  VecDd factors_[kVectors] = {};
  double node_ = 0;
  double scale_ = 0;
};

template <bool kLowParts>
void newton_columns(const NewtonForm& form, const double* x, std::size_t size, DdMatrixView out) {
  for (std::size_t first = 0; first < size; first += kStepRows) {
    NewtonFactors<kUnroll> factors(form, x, first, size);
    VecDd term[kUnroll];
    for (VecDd& vector : term) vector = splat(to_dd(1.0));
    for (std::size_t j = 0;; ++j) {
      for (std::size_t u = 0; u < kUnroll; ++u) {
        const std::size_t at = j * out.stride + first + u * kLanes;
        store(out.hi + at, term[u].hi);
        if constexpr (kLowParts) store(out.lo + at, term[u].lo);
      }
      if (j == form.degree) break;
      factors.move_to(form.nodes[j], form.scales[j]);
      for (std::size_t u = 0; u < kUnroll; ++u) term[u] = term[u] * factors[u];
    }
  }
}

inline void newton_columns(const NewtonForm& form, const double* x, std::size_t size,
                           DdMatrixView out) {
  (out.lo != nullptr ? newton_columns<true> : newton_columns<false>)(form, x, size, out);
}

// Horner's rule with its rounding errors carried along, so the result is rounded only once.
// kPowers promises that every step is the same.
template <bool kPowers, std::size_t kVectors, bool kWhole>
LEASTWISE_INLINE void horner_step(const NewtonForm& form, const DoubleDouble* coef,
                                  ScaledColumn target, double scale, const double* x,
                                  std::size_t first, std::size_t size, double* out) {
  NewtonFactors<kVectors, kWhole> factors(form, x, first, size);
  if constexpr (kPowers) factors.set(form.nodes[0], form.scales[0]);
  VecDd value[kVectors];
  for (VecDd& vector : value) vector = splat(coef[form.degree]);
  for (std::size_t j = form.degree; j-- > 0;) {
    if constexpr (!kPowers) factors.move_to(form.nodes[j], form.scales[j]);
    for (std::size_t u = 0; u < kVectors; ++u) {
      if constexpr (!kPowers) {
        // At an outlying node the inner value may have overflowed, and must still count as zero.
        const auto at_node = factors[u].hi == 0;
        value[u] = {at_node ? Vec{} : value[u].hi, at_node ? Vec{} : value[u].lo};
      }
      value[u] = sloppy_mul_add(value[u], factors[u], splat(coef[j]));
    }
  }
  for (std::size_t u = 0; u < kVectors; ++u) {
    const std::size_t i = first + u * kLanes;
    if (target.y != nullptr) {
      const Vec y = (kWhole ? load(target.y + i) : load(target.y, i, size)) * -target.scale;
      const VecDd rest = target.offset == 0 ? VecDd{y, Vec{}} : two_sum(splat(target.offset), y);
      value[u] = sloppy_add(value[u], rest);
    }
    const Vec correction = abs(value[u].lo) < kInfinity ? value[u].lo : Vec{};
    Vec result = mul_add(value[u].hi + correction, splat(scale), Vec{});
    if constexpr (!kPowers) result = abs(factors.scaled_x[u]) <= kInfinity ? result : splat(kNan);
    kWhole ? store(out + i, result) : store(out, i, size, result);
  }
}

template <bool kPowers>
void newton_evaluate(const NewtonForm& given, const DoubleDouble* coef, ScaledColumn target,
                     double scale, const double* x, std::size_t size, double* out) {
  const NewtonForm form = given;                        // a local copy cannot alias the output
  constexpr std::size_t kVectors = kLanes < 8 ? 3 : 4;  // as many as the registers hold
  std::size_t first = 0;
  for (; first + kVectors * kLanes <= size; first += kVectors * kLanes)
    horner_step<kPowers, kVectors, true>(form, coef, target, scale, x, first, size, out);
  for (; first + kLanes < size; first += 2 * kLanes)
    horner_step<kPowers, 2, false>(form, coef, target, scale, x, first, size, out);
  if (first < size) horner_step<kPowers, 1, false>(form, coef, target, scale, x, first, size, out);
}

inline void newton_evaluate(const NewtonForm& form, const DoubleDouble* coef, ScaledColumn target,
                            double scale, const double* x, std::size_t size, double* out) {
  bool are_powers = form.degree > 0;
  for (std::size_t j = 1; j < form.degree; ++j)
    are_powers = are_powers && form.nodes[j] == form.nodes[0] && form.scales[j] == form.scales[0];
  (are_powers ? newton_evaluate<true> : newton_evaluate<false>)(form, coef, target, scale, x, size,
                                                                out);
}

// One step of rewriting a polynomial in powers of t + node, for the coefficients from `first` on.
template <class T, class Node>
LEASTWISE_INLINE void shift_step(DoubleWord<T>* coef, std::size_t first, std::size_t degree,
                                 Node node) {
  for (std::size_t i = first; i < degree; ++i) coef[i] = fnma(coef[i], coef[i + 1], node);
}

inline void newton_expand(const NewtonForm& form, DoubleDouble origin, DoubleDouble* coef,
                          double* bounds) {
  std::size_t degree = form.degree;
  while (degree > 0 && coef[degree].hi == 0 && coef[degree].lo == 0 && bounds[degree] == 0)
    --degree;
  double scale = 1;
  for (std::size_t j = 1; j <= degree; ++j) {
    scale *= form.scales[j - 1];
    coef[j] = scaled(coef[j], scale);
    bounds[j] *= scale;
  }
  for (std::size_t j = degree; j-- > 0;) {
    const DoubleDouble node = origin.hi == 0 ? to_dd(form.nodes[j])
                                             : normalized(sloppy_add(origin, to_dd(form.nodes[j])));
    if (node.hi == 0) continue;
    node.lo == 0 ? shift_step(coef, j, degree, node.hi) : shift_step(coef, j, degree, node);
    for (std::size_t i = j; i < degree; ++i) bounds[i] += bounds[i + 1] * abs(node.hi);
  }
}

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
