// Sines and cosines, which need no other form than the user's.
#pragma once

#include <numbers>

#include "bases/basis.hpp"
#include "range.hpp"

namespace leastwise::detail {

class FourierBasis final : public Basis {
 public:
  FourierBasis(const Fourier& fourier, Range x_range)
      : fourier_(fourier), cycles_(x_range.magnitude() / fourier.period()) {}

  [[nodiscard]] Layout layout() const override { return {2 * fourier_.harmonics()}; }
  [[nodiscard]] std::size_t scratch_columns() const override { return terms(); }

  void fill(const Points& points, Columns scratch, std::span<Term> out) const override {
    kernel().fourier_columns(fourier_.period(), fourier_.harmonics(), points.columns[0],
                             points.rows, scratch);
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
  Fourier fourier_;
  double cycles_;  // from zero to the farthest x
};

}  // namespace leastwise::detail
