// Terms whose values are given: the columns of a matrix, or the caller's functions.
#pragma once

#include <cstddef>
#include <vector>

#include "bases/basis.hpp"

namespace leastwise::detail {

class ColumnBasis final : public Basis {
 public:
  ColumnBasis(std::size_t first_column, std::size_t terms) : first_(first_column), terms_(terms) {}

  [[nodiscard]] Layout layout() const override { return {terms_}; }
  [[nodiscard]] bool is_exact() const override { return true; }

  void fill(const Points& points, DdMatrixView /*scratch*/,
            std::span<DesignColumn> out) const override {
    for (std::size_t j = 0; j < terms_; ++j)
      out[j] = {points.columns[first_ + j], nullptr, 1, 0, 0};
  }

 private:
  std::size_t first_;
  std::size_t terms_;
};

}  // namespace leastwise::detail
