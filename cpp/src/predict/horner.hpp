// A polynomial in one variable at given x, which needs no design matrix.
#pragma once

#include <span>
#include <vector>

#include "bases/newton_basis.hpp"
#include "data/reduce.hpp"

namespace leastwise::detail {

// Null unless the basis is such a polynomial.
inline const NewtonBasis* as_curve(const Basis& basis, const Rows& rows) {
  return rows.x.size() == 1 ? dynamic_cast<const NewtonBasis*>(&basis) : nullptr;
}

class HornerCurve {
 public:
  static constexpr std::size_t kBlockRows = 2048;

  // Both must outlive it.
  HornerCurve(const NewtonBasis& basis, std::span<const DoubleDouble> coef)
      : form_(basis.form()),
        coef_(basis.is_full_polynomial() ? coef : padded_ = basis.with_constant(coef)) {}
  HornerCurve(const HornerCurve&) = delete;
  HornerCurve& operator=(const HornerCurve&) = delete;

  [[nodiscard]] BlockingPlan blocking() const {
    return {kBlockRows, 0.4 + 0.12 * static_cast<double>(coef_.size())};
  }

  // scale·(polynomial − target), where a null target is zero.
  void write(const double* x, std::size_t count, ScaledColumn target, double scale,
             double* out) const {
    kernel().newton_evaluate(form_, coef_.data(), target, scale, x, count, out);
  }

  // At any x, even an infinite one. Returns whether some x lies outside the range.
  bool evaluate(const View& x, double scale, Range range, std::span<double> out,
                ParallelFor& runner) const;

 private:
  NewtonForm form_;
  std::vector<DoubleDouble> padded_;
  std::span<const DoubleDouble> coef_;
};

// NaN does not count.
bool any_outside(const double* values, std::size_t count, Range range);

}  // namespace leastwise::detail
