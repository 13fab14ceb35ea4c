// Polynomials in several variables: each term is a product of one Newton term per input. A model's
// monomials include every divisor of each, so these products span exactly the same functions.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "bases/newton_basis.hpp"
#include "model/terms.hpp"

namespace leastwise::detail {

class MonomialBasis final : public Basis {
 public:
  MonomialBasis(std::vector<Monomial> monomials,
                std::vector<std::shared_ptr<const NewtonBasis>> axes);

  [[nodiscard]] Layout layout() const override { return {monomials_.size()}; }
  [[nodiscard]] std::optional<Constant> constant() const override;
  [[nodiscard]] bool is_full_polynomial() const override { return monomials_[0].empty(); }
  [[nodiscard]] std::size_t scratch_columns() const override { return scratch_columns_; }
  void list_axes(std::vector<const NewtonBasis*>& axes) const override {
    for (const auto& axis : axes_) axes.push_back(axis.get());
  }
  void fill(const Points& points, DdMatrixView scratch, std::span<DesignColumn> out) const override;
  void to_user(std::span<DoubleDouble> coef, std::span<double> bounds,
               Centres centres) const override;
  void describe(std::span<const double> rms, std::span<UserTerm> out) const override;
  void rank_scales(std::span<const double> rms, std::span<RankScale> out) const override;

 private:
  // The terms that differ only in the power of one input, lowest power first.
  struct Fibre {
    std::size_t input;
    std::vector<std::size_t> terms;  // a missing constant is numbered past the last term
  };

  // Scratch column `target` is the product of two others.
  struct Product {
    std::size_t left;
    std::size_t right;
    std::size_t target;
  };

  std::vector<Monomial> monomials_;
  std::vector<std::shared_ptr<const NewtonBasis>> axes_;
  std::vector<std::size_t> axis_columns_;  // where each input's Newton terms start in the scratch
  std::vector<std::size_t> term_columns_;
  std::vector<Product> products_;
  std::vector<Fibre> fibres_;
  std::size_t scratch_columns_ = 0;
};

}  // namespace leastwise::detail
