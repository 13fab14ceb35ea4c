// B-splines with repeated end knots. Each interval between knots is a cell.
#pragma once

#include <cstdint>
#include <vector>

#include "bases/basis.hpp"
#include "model/expansion.hpp"
#include "support/interval.hpp"

namespace leastwise::detail {

class SplineBasis final : public Basis {
 public:
  // With `tail_terms`, it goes on beyond each end as so many terms of its Taylor series there.
  SplineBasis(const Spline& spline, const Axis& axis, std::optional<std::size_t> tail_terms = {});

  // The splines of another degree on the same breakpoints.
  SplineBasis(const SplineBasis& other, std::size_t degree);

  [[nodiscard]] std::size_t degree() const { return degree_; }
  // Among all the knots, in which each end stands degree + 1 times.
  [[nodiscard]] double knot(std::size_t i) const { return knots_[i] / x_scale_; }
  [[nodiscard]] Range ends() const { return {knot(0), knot(knots_.size() - 1)}; }
  [[nodiscard]] bool has_tails() const { return tail_terms_.has_value(); }
  [[nodiscard]] double x_scale() const { return x_scale_; }

  // Each of a cell's B-splines in turn, in rising powers of (x − point)·x_scale.
  [[nodiscard]] std::vector<DoubleDouble> powers_about(std::size_t cell, double point) const;

  [[nodiscard]] Layout layout() const override { return {degree_ + 1, cells_, degree_ + 1}; }
  [[nodiscard]] std::optional<Constant> constant() const override {
    return Constant{0, terms(), to_dd(1)};
  }
  void locate(const Block& block, std::uint32_t* cells) const override;
  [[nodiscard]] std::size_t scratch_columns() const override { return degree_ + 1; }
  void fill(const Points& points, DdMatrixView scratch, std::span<DesignColumn> out) const override;
  void rank_scales(std::span<const double> rms, std::span<RankScale> out) const override;

 private:
  [[nodiscard]] std::size_t slot_of(double scaled_x) const;
  void fill_tail(const Points& points, DdMatrixView scratch, bool is_upper) const;

  std::size_t degree_;
  std::size_t cells_;
  Axis axis_;
  double x_scale_;
  std::vector<double> knots_;  // scaled, and each end repeated `degree` more times
  // The range is cut into equal slots, so that finding a cell needs no search of all the knots.
  double slots_per_unit_;
  std::vector<std::uint32_t> first_cell_of_slot_;
  std::optional<std::size_t> tail_terms_;
};

// Of a family that is a Spline or a Smooth, for an input in the first column of its points.
std::shared_ptr<const SplineBasis> spline_basis(const Family& family, const Units& units);

}  // namespace leastwise::detail
