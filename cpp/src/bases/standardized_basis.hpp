// Another basis with its given terms scaled to about one and, where the model has a constant and
// the subtraction is exact, centred. Built-in terms are already in good form, and stay as they are.
#pragma once

#include <memory>
#include <vector>

#include "bases/basis.hpp"
#include "support/interval.hpp"

namespace leastwise::detail {

class StandardizedBasis final : public Basis {
 public:
  // Each term becomes value·2^-exponent − offset.
  struct Change {
    void serialize(Archive& archive) { archive(exponent, offset); }
    bool operator==(const Change&) const = default;

    int exponent = 0;
    double offset = 0;
  };

  // `term_ranges` has each term's values, and is empty for the built-in ones.
  StandardizedBasis(std::shared_ptr<const Basis> inner, std::vector<Range> term_ranges);

  [[nodiscard]] const std::vector<Change>& changes() const { return changes_; }
  [[nodiscard]] const std::vector<Range>& ranges() const { return ranges_; }
  [[nodiscard]] bool centres_any() const;

  [[nodiscard]] Layout layout() const override { return inner_->layout(); }
  [[nodiscard]] std::optional<Constant> constant() const override { return constant_; }
  [[nodiscard]] bool is_exact() const override { return inner_->is_exact(); }
  [[nodiscard]] bool nests_at(std::size_t terms) const override;
  [[nodiscard]] std::span<const Function> functions() const override { return inner_->functions(); }
  void locate(const Block& block, std::uint32_t* cells) const override {
    inner_->locate(block, cells);
  }
  [[nodiscard]] std::size_t scratch_columns() const override { return inner_->scratch_columns(); }
  void list_axes(std::vector<const NewtonBasis*>& axes) const override { inner_->list_axes(axes); }
  void fill(const Points& points, DdMatrixView scratch, std::span<DesignColumn> out) const override;
  void to_user(std::span<DoubleDouble> coef, std::span<double> bounds,
               Centres centres) const override;
  [[nodiscard]] std::size_t user_position(std::size_t term) const override {
    return inner_->user_position(term);
  }
  void describe(std::span<const double> rms, std::span<UserTerm> out) const override;
  void rank_scales(std::span<const double> rms, std::span<RankScale> out) const override;

 private:
  std::shared_ptr<const Basis> inner_;
  std::vector<Range> ranges_;
  std::vector<Change> changes_;
  std::optional<Constant> constant_;
};

}  // namespace leastwise::detail
