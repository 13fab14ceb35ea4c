// Sines and cosines, which need no other form than the user's.
#pragma once

#include <cmath>
#include <numbers>

#include "bases/basis.hpp"
#include "support/interval.hpp"

namespace leastwise::detail {

class FourierBasis final : public Basis {
 public:
  FourierBasis(const Fourier& fourier, Range x_range, const Axis& axis)
      : harmonics_(fourier.harmonics()), period_(to_dd(fourier.period())) {
    if (fourier.quantity() != axis.quantity && fourier.quantity() == Quantity::kNumber)
      period_ = period_ * axis.unit;
    cycles_ = x_range.magnitude() / period_.hi;
    if (axis.origin == 0) return;
    const double rest = std::fmod(axis.origin, period_.hi);
    phase_ = two_sum(rest, (rest - axis.origin) / period_.hi * period_.lo) / period_;
  }

  [[nodiscard]] DoubleDouble period() const { return period_; }
  [[nodiscard]] DoubleDouble phase() const { return phase_; }

  [[nodiscard]] Layout layout() const override { return {2 * harmonics_}; }
  [[nodiscard]] std::size_t scratch_columns() const override { return terms(); }

  void fill(const Points& points, DdMatrixView scratch,
            std::span<DesignColumn> out) const override {
    kernel().fourier_columns(period_, phase_, harmonics_, points.columns[0], points.rows, scratch);
    point_at(scratch, 0, out);
  }

  // Against its own norm, an aliased term's rounding noise would pass for a term.
  void rank_scales(std::span<const double> /*rms*/, std::span<RankScale> out) const override {
    for (std::size_t j = 0; j < out.size(); ++j) {
      const std::size_t harmonic = j / 2 + 1;
      out[j] = {1, 1 + 2 * std::numbers::pi * static_cast<double>(harmonic) * cycles_};
    }
  }

 private:
  std::size_t harmonics_;
  DoubleDouble period_;
  DoubleDouble phase_{};  // at the axis' origin, in turns
  double cycles_;         // from zero to the farthest x
};

}  // namespace leastwise::detail
