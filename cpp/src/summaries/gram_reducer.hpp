// The reducer that sums the Gram matrix of √W·[A | 1 | y] in double-double, one for each cell of
// the basis. If that is well conditioned, one pass does what QR and its refinement do in two.
#pragma once

#include <cstddef>
#include <vector>

#include "bases/design_tiles.hpp"
#include "summaries/gram.hpp"
#include "support/interval.hpp"

namespace leastwise::detail {

class GramReducer final : public TileReducer {
 public:
  // `y` says how y is scaled and centred. The column of ones is optional.
  GramReducer(const Layout& layout, ScaledColumn y, bool with_ones, bool low_parts,
              std::size_t capacity);

  static TilePlan plan(const Layout& layout, int w_exponent, bool low_parts);

  // One pass.
  static GramReducer of(const Rows& rows, const Basis& basis, ScaledColumn y, int w_exponent,
                        bool with_ones, ParallelFor& runner);

  void add(const Tile& tile) override;
  void merge(const GramReducer& other);
  void serialize(Archive& archive);

  // Whether a column of the first cell is clear of overflow and underflow, or is zero.
  [[nodiscard]] bool is_in_range(std::size_t column) const;

  std::vector<Gram> cells;
  std::vector<Range> ranges;  // of each column, times √w

 private:
  ScaledColumn y_;
  bool low_parts_;
  std::size_t capacity_;
  std::size_t padded_;  // the number of columns, rounded up to whole vectors
  std::vector<DesignColumn> columns_;
  std::vector<double> extents_;
  AlignedBuffer space_;
};

}  // namespace leastwise::detail
