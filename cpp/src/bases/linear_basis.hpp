// A polynomial of first degree in several inputs: any constant, and then each input less its node.
// This is the commonest model, and it needs none of the bookkeeping of a MonomialBasis.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "bases/newton_basis.hpp"

namespace leastwise::detail {

// An input's term is value·scale − offset.
struct Line {
  double scale;
  double offset;
};

class LinearBasis final : public Basis {
 public:
  // A whole model whose nodes are all zero gives the inputs themselves as its terms.
  LinearBasis(std::vector<std::shared_ptr<const NewtonBasis>> axes, bool is_whole_model);

  [[nodiscard]] Line line(std::size_t input) const { return lines_[input]; }

  [[nodiscard]] Layout layout() const override { return {first_ + axes_.size()}; }
  [[nodiscard]] std::optional<Constant> constant() const override { return axes_[0]->constant(); }
  [[nodiscard]] bool is_full_polynomial() const override { return first_ == 1; }
  [[nodiscard]] bool is_exact() const override { return gives_inputs_; }
  [[nodiscard]] std::size_t scratch_columns() const override {
    return gives_inputs_ ? 0 : axes_.size() + 1;
  }
  void list_axes(std::vector<const NewtonBasis*>& axes) const override {
    for (const auto& axis : axes_) axes.push_back(axis.get());
  }
  void fill(const Points& points, DdMatrixView scratch, std::span<DesignColumn> out) const override;
  void to_user(std::span<DoubleDouble> coef, std::span<double> bounds,
               Centres centres) const override;
  void describe(std::span<const double> rms, std::span<UserTerm> out) const override;
  void rank_scales(std::span<const double> rms, std::span<RankScale> out) const override;

 private:
  std::vector<std::shared_ptr<const NewtonBasis>> axes_;
  std::size_t first_;  // the first input's term
  bool gives_inputs_;
  bool is_users_ = true;  // whether `to_user` has nothing to do
  std::vector<UserTerm> described_;
  std::vector<Line> lines_;
};

}  // namespace leastwise::detail
