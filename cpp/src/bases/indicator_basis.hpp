// The levels of a category, as cells with one term each.
#pragma once

#include <cmath>
#include <cstddef>

#include "bases/basis.hpp"
#include "leastwise/errors.hpp"
#include "support/format.hpp"

namespace leastwise::detail {

// Throws unless an input holds the numbers of so many levels.
inline void check_levels(const Block& block, std::size_t input, std::size_t levels) {
  const double* const values = block.x[input].values;
  const auto limit = static_cast<double>(levels);
  const auto is_level = [limit](double value) {
    return value >= 0 && value < limit && (value + 0x1p52) - 0x1p52 == value;
  };
  const double* const bad = std::find_if_not(values, values + block.rows, is_level);
  if (bad == values + block.rows) return;
  throw InputError(text("row ", block.source_row(static_cast<std::size_t>(bad - values)),
                        " has the level ", *bad, ", but the levels are numbered from 0 to ",
                        limit - 1));
}

class IndicatorBasis final : public Basis {
 public:
  explicit IndicatorBasis(std::size_t levels) : levels_(levels) {}

  [[nodiscard]] Layout layout() const override { return {1, levels_, 1}; }

  void locate(const Block& block, std::uint32_t* cells) const override {
    check_levels(block, 0, levels_);
    for (std::size_t i = 0; i < block.rows; ++i)
      cells[i] = static_cast<std::uint32_t>(block.x[0].values[i]);
  }

  void fill(const Points& points, DdMatrixView /*scratch*/,
            std::span<DesignColumn> out) const override {
    out[0] = ones_like(points.columns[0]);
  }

 private:
  std::size_t levels_;
};

}  // namespace leastwise::detail
