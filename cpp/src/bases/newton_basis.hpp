// Polynomials in one variable, as running products of (x − node). Equal nodes give powers about a
// centre, for the sums; Leja points give a basis that stays well conditioned on any data, for QR.
// Without an intercept the first node is zero and the constant is left out.
#pragma once

#include <cstddef>
#include <vector>

#include "bases/basis.hpp"
#include "support/interval.hpp"

namespace leastwise::detail {

// The bases that a polynomial needs.
struct AxisDegrees {
  [[nodiscard]] std::size_t greatest() const { return std::ranges::max(degrees); }

  std::vector<std::size_t> degrees;  // of each input
  bool intercept;
};

class NewtonBasis final : public Basis {
 public:
  // Nodes count in units of 2^x_exponent. They are the user's zero, and the scales one, until set.
  NewtonBasis(std::size_t degree, bool intercept, int x_exponent, Range x_range,
              const Axis& axis = {});

  void set_step(std::size_t step, double node, double scale);

  void serialize(Archive& archive) { archive(x_exponent_, x_range_, std::span<double>(steps_)); }

  [[nodiscard]] const Range& x_range() const { return x_range_; }
  [[nodiscard]] const Axis& axis() const { return axis_; }
  [[nodiscard]] NewtonForm form() const;
  [[nodiscard]] UserTerm user_term(std::size_t power) const;

  // Rewrites the coefficients of the terms from `first` on, in powers of the user's x − centre.
  void expand(std::size_t first, std::span<DoubleDouble> coef, std::span<double> bounds,
              double centre) const;

  // `coef` with a zero for a missing constant, as the kernels take it.
  [[nodiscard]] std::vector<DoubleDouble> with_constant(std::span<const DoubleDouble> coef) const;

  [[nodiscard]] Layout layout() const override { return {degree_ + 1 - first_power_}; }
  [[nodiscard]] std::optional<Constant> constant() const override;
  [[nodiscard]] bool is_full_polynomial() const override { return first_power_ == 0; }
  [[nodiscard]] std::size_t scratch_columns() const override { return degree_ + 1; }
  void list_axes(std::vector<const NewtonBasis*>& axes) const override { axes.push_back(this); }
  void fill(const Points& points, DdMatrixView scratch, std::span<DesignColumn> out) const override;
  void to_user(std::span<DoubleDouble> coef, std::span<double> bounds,
               Centres centres) const override;
  void describe(std::span<const double> rms, std::span<UserTerm> out) const override;

 private:
  [[nodiscard]] UserTerm user_x() const;

  std::size_t degree_;
  std::size_t first_power_;
  int x_exponent_;
  Range x_range_;
  Axis axis_;
  int unit_exponent_;          // the axis' unit is 2^unit_exponent times a factor near one
  std::vector<double> steps_;  // the nodes, then the scales
};

}  // namespace leastwise::detail
