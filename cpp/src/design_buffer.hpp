// Holds the design matrix of one block at a time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "basis.hpp"
#include "scratch.hpp"

namespace leastwise::detail {

class DesignBuffer {
 public:
  DesignBuffer(const Basis& basis, std::size_t capacity, bool low_parts)
      : basis_(basis),
        low_parts_(low_parts),
        scratch_(capacity, basis.scratch_columns() * (low_parts ? 2 : 1)),
        terms_(basis.terms()) {}

  // Rows per block that keep a double-double design near the first-level cache.
  static std::size_t cached_rows(std::size_t terms) {
    return std::clamp<std::size_t>(2048 / terms / kRowPadding * kRowPadding, 128, 512);
  }

  Design fill(const Block& block) {
    double* const lo = low_parts_ ? scratch_.column(basis_.scratch_columns()) : nullptr;
    basis_.fill(block, {scratch_.column(0), lo, scratch_.stride()}, terms_);
    return {block.rows, terms_.size(), terms_.data()};
  }

 private:
  const Basis& basis_;
  bool low_parts_;
  Scratch scratch_;
  std::vector<Term> terms_;
};

}  // namespace leastwise::detail
