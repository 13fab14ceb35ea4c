// A basis with cells, given as one without: each row then has all the terms, most of them zero.
#pragma once

#include <memory>
#include <utility>

#include "bases/basis.hpp"

namespace leastwise::detail {

// For evaluation alone. The rows keep their order.
class DenseBasis final : public Basis {
 public:
  explicit DenseBasis(std::shared_ptr<const Basis> inner) : inner_(std::move(inner)) {}

  [[nodiscard]] Layout layout() const override { return {inner_->terms()}; }
  [[nodiscard]] std::span<const Function> functions() const override { return inner_->functions(); }
  [[nodiscard]] std::size_t scratch_columns() const override {
    return terms() + inner_->scratch_columns();
  }
  void check_domain(const Block& block) const override;
  void fill(const Points& points, DdMatrixView scratch, std::span<DesignColumn> out) const override;

 private:
  std::shared_ptr<const Basis> inner_;
};

}  // namespace leastwise::detail
