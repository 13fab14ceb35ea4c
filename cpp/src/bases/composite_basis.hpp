// The basis of any model, from its expansion. A power of an input is replaced by a Newton term if
// the model has all the lower ones beside it, so that the span stays the same. A large category or
// spline leads as a band, in which its first member stands in for the constant.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "bases/assemble.hpp"
#include "model/expansion.hpp"

namespace leastwise::detail {

class CompositeBasis final : public Basis {
 public:
  CompositeBasis(const Model& model, std::size_t inputs, const Units& units,
                 const AxisSource& source);

  // The values of some other products of its factors, all dense. Nothing else may be asked of it.
  CompositeBasis(const CompositeBasis& other, std::vector<Term> terms, const Units& units);

  [[nodiscard]] const std::vector<Family>& families() const { return families_; }
  // In the internal order, and each with its factors sorted.
  [[nodiscard]] const std::vector<Term>& internal_terms() const { return terms_; }
  // The powers of an input as this basis writes them. Null if it has none.
  [[nodiscard]] const NewtonBasis* axis(std::size_t input) const { return axes_[input].get(); }

  [[nodiscard]] Layout layout() const override { return layout_; }
  [[nodiscard]] std::optional<Constant> constant() const override { return constant_; }
  [[nodiscard]] bool nests_at(std::size_t count) const override { return count == terms(); }
  void list_axes(std::vector<const NewtonBasis*>& axes) const override {
    for (const auto& axis : given_axes_) axes.push_back(axis.get());
  }
  [[nodiscard]] std::span<const Function> functions() const override { return functions_; }
  void locate(const Block& block, std::uint32_t* cells) const override;
  void check_domain(const Block& block) const override;
  [[nodiscard]] std::size_t scratch_columns() const override { return scratch_columns_; }
  void fill(const Points& points, DdMatrixView scratch, std::span<DesignColumn> out) const override;
  void to_user(std::span<DoubleDouble> coef, std::span<double> bounds,
               Centres centres) const override;
  [[nodiscard]] std::size_t user_position(std::size_t term) const override {
    return positions_[term];
  }
  void describe(std::span<const double> rms, std::span<UserTerm> out) const override;
  void rank_scales(std::span<const double> rms, std::span<RankScale> out) const override;

 private:
  // A family whose members some dense term needs. They go to the scratch columns from `first` on.
  struct Members {
    std::size_t family;
    std::size_t column;  // of the points
    std::size_t first;
    std::shared_ptr<const Basis> basis;  // null for a category or a function
  };

  // The terms that differ only in the power of one input, lowest first. A constant that is not a
  // term by itself is numbered past the last.
  struct Fibre {
    std::size_t input;
    std::vector<std::size_t> terms;
  };

  struct Multiplication {
    std::size_t left;
    std::size_t right;
    std::size_t target;
  };

  void order_terms(const Expansion& expansion, const Units& units);
  void choose_axes(const AxisSource& source);
  [[nodiscard]] std::optional<std::vector<Fibre>> fibres_of(std::size_t input) const;
  void plan_columns(const Units& units);
  std::size_t column_of(const Term& term, const Units& units, std::map<Term, std::size_t>& known);
  void fill_members(const Members& members, const Points& points, DdMatrixView scratch) const;
  [[nodiscard]] std::size_t banded_terms() const {
    return layout_.band == 0 ? 0 : layout_.cells + layout_.band - 1;
  }

  std::vector<Family> families_;
  std::optional<Absorbed> absorbed_;
  std::vector<Term> terms_;
  std::vector<std::size_t> positions_;
  Layout layout_{0};
  std::optional<Constant> constant_;
  std::shared_ptr<const Basis> band_;
  std::size_t band_input_ = 0;
  bool band_stands_for_one_ = false;

  Axes given_axes_;
  Axes axes_;
  std::vector<Fibre> fibres_;  // of the inputs that are centred
  std::vector<bool> is_centred_;

  std::vector<Function> functions_;
  std::vector<Members> members_;
  std::vector<std::size_t> axis_columns_;
  std::vector<Multiplication> multiplications_;
  std::vector<std::size_t> term_columns_;  // in the scratch, of the dense terms but the constant
  std::size_t scratch_columns_ = 0;
};

// Of a family that is no function, for an input in the first column of its points.
std::shared_ptr<const Basis> basis_of(const Family& family, const Units& units);

}  // namespace leastwise::detail
