// The reducer for any basis. It stacks each tile of √W·[A | y] under the triangle so far.
#pragma once

#include <cstddef>

#include "bases/design_tiles.hpp"
#include "summaries/r_factor.hpp"

namespace leastwise::detail {

class QrReducer final : public TileReducer {
 public:
  // `y` says how y is scaled and centred. A column of ones may stand before it.
  QrReducer(const Layout& layout, ScaledColumn y, bool with_ones, std::size_t capacity)
      : triangle(layout, with_ones ? 2 : 1, capacity),
        y_(y),
        with_ones_(with_ones),
        capacity_(capacity) {}

  static TilePlan plan(const Layout& layout, int w_exponent, std::size_t rows);

  void add(const Tile& tile) override;
  void merge(const QrReducer& other) { triangle.merge(other.triangle); }
  void serialize(Archive& archive) { archive(triangle); }

  RFactor triangle;

 private:
  ScaledColumn y_;
  bool with_ones_;
  std::size_t capacity_;
  AlignedBuffer roots_;
};

}  // namespace leastwise::detail
