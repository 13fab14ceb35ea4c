// A pass over the rows that computes their residuals and Aᵀ·W·r in double-double.
#pragma once

#include "data/rows.hpp"
#include "solve/refine.hpp"
#include "support/parallel_for.hpp"

namespace leastwise::detail {

class RowResiduals final : public ResidualSource {
 public:
  RowResiduals(const Rows& rows, ParallelFor& runner) : rows_(rows), runner_(runner) {}

  [[nodiscard]] Residuals at(const Solution& solution) const override;
  [[nodiscard]] bool is_weighted() const override { return rows_.weights != nullptr; }

 private:
  const Rows& rows_;
  ParallelFor& runner_;
};

}  // namespace leastwise::detail
