// Polynomials in one variable, as running products of (x − node). Equal nodes give powers about a
// centre, for the sums; Leja points give a basis that stays well conditioned on any data, for QR.
// Without an intercept the first node is zero and the constant is left out.
#pragma once

#include <cstddef>
#include <vector>

#include "basis.hpp"
#include "power_sums.hpp"

namespace leastwise::detail {

class NewtonBasis final : public Basis {
 public:
  // Nodes count in units of 2^x_exponent, and are all zero until set.
  NewtonBasis(std::size_t degree, bool intercept, int x_exponent, Range x_range);

  void set_step(std::size_t step, double node, double scale);

  [[nodiscard]] std::size_t terms() const override { return degree_ + 1 - first_power_; }
  [[nodiscard]] bool starts_with_one() const override { return first_power_ == 0; }
  [[nodiscard]] bool is_full_polynomial() const override { return first_power_ == 0; }
  [[nodiscard]] std::size_t scratch_columns() const override { return degree_ + 1; }
  void fill(const Block& block, Columns scratch, std::span<Term> out) const override;
  void evaluate(std::span<const Pair> coef, double y_scale, const double* x, std::size_t size,
                double* out) const override;
  void to_user(std::span<Pair> coef, std::span<double> bounds) const override;
  void describe(std::span<UserTerm> out) const override;

 private:
  [[nodiscard]] NewtonForm form() const;

  std::size_t degree_;
  std::size_t first_power_;
  int x_exponent_;
  Range x_range_;
  std::vector<double> steps_;  // the nodes, then the scales
};

}  // namespace leastwise::detail
