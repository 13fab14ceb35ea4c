// A curve with too many knots for a term each. Its terms are the constant and the curve itself,
// which is a polynomial about each knot up to the next, and one more before the first.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "bases/basis.hpp"
#include "support/large_array.hpp"

namespace leastwise::detail {

struct Knots {
  // These must rise.
  Knots(LargeArray<Knot> room, std::size_t count, std::size_t of_input);

  [[nodiscard]] KnotRange range() const { return {all.data(), all.size(), x_scale}; }

  // For each x, how many knots are not above it.
  void locate(std::span<const double> x, std::uint32_t* pieces) const;

  LargeArray<Knot> storage;
  std::span<Knot> all;
  std::size_t input;
  double x_scale;
};

class PiecewiseBasis final : public Basis {
 public:
  // The coefficients are to be filled in. Each piece has room for `stride`.
  PiecewiseBasis(std::shared_ptr<const Knots> knots, std::size_t degree, std::size_t stride)
      : knots_(std::move(knots)),
        degree_(degree),
        stride_(stride),
        coef_((knots_->all.size() + 1) * stride) {}

  [[nodiscard]] const Knots& knots() const { return *knots_; }
  [[nodiscard]] std::size_t degree() const { return degree_; }

  // In powers of (x − knot)·x_scale, where knot k − 1 starts piece k.
  [[nodiscard]] double* piece(std::size_t k) const { return &coef_[k * stride_]; }

  // Both are per unit of x·x_scale. The second is of level + factor·curve.
  [[nodiscard]] std::shared_ptr<const PiecewiseBasis> derivative() const;
  [[nodiscard]] std::shared_ptr<const PiecewiseBasis> integral(double level, double factor) const;

  [[nodiscard]] Layout layout() const override { return {2}; }
  [[nodiscard]] std::optional<Constant> constant() const override {
    return Constant{0, 1, to_dd(1)};
  }
  [[nodiscard]] std::size_t scratch_columns() const override { return 1; }
  void fill(const Points& points, DdMatrixView scratch, std::span<DesignColumn> out) const override;

 private:
  [[nodiscard]] double value(std::size_t k, double x) const;

  std::shared_ptr<const Knots> knots_;
  std::size_t degree_;
  std::size_t stride_;
  LargeArray<double> coef_;
};

}  // namespace leastwise::detail
