// The terms of several bases, one after another, except that a spline's go first: its band would
// otherwise fill the whole triangle.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "bases/basis.hpp"

namespace leastwise::detail {

class ConcatenatedBasis final : public Basis {
 public:
  // `parts` are in the user's order, and at most one has several cells.
  ConcatenatedBasis(std::vector<std::shared_ptr<const Basis>> parts,
                    std::vector<Function> functions);

  [[nodiscard]] const std::vector<std::shared_ptr<const Basis>>& parts() const { return parts_; }

  [[nodiscard]] Layout layout() const override { return layout_; }
  [[nodiscard]] std::optional<Constant> constant() const override;
  [[nodiscard]] bool is_exact() const override { return functions_.size() == parts_.size(); }
  [[nodiscard]] std::span<const Function> functions() const override { return functions_; }
  void locate(const Block& block, std::uint32_t* cells) const override;
  [[nodiscard]] std::size_t scratch_columns() const override;
  void list_axes(std::vector<const NewtonBasis*>& axes) const override {
    for (const auto& part : parts_) part->list_axes(axes);
  }
  void fill(const Points& points, DdMatrixView scratch, std::span<DesignColumn> out) const override;
  void to_user(std::span<DoubleDouble> coef, std::span<double> bounds,
               Centres centres) const override;
  [[nodiscard]] std::size_t user_position(std::size_t term) const override;
  void describe(std::span<const double> rms, std::span<UserTerm> out) const override;
  void rank_scales(std::span<const double> rms, std::span<RankScale> out) const override;

 private:
  // Calls `visit(part, first term, terms)` on each part, in the internal order.
  template <class Visit>
  void for_each_part(const Visit& visit) const;

  std::vector<std::shared_ptr<const Basis>> parts_;
  std::vector<Function> functions_;
  Layout layout_{0};
  std::size_t overtaken_terms_ = 0;  // that stand before the spline in the user's order
};

}  // namespace leastwise::detail
