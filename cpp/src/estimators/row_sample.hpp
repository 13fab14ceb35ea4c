// A copy of some of the rows, which does not depend on the order that they came in.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "data/rows.hpp"

namespace leastwise::detail {

class RowSample {
 public:
  // Takes up to `size` of the rows whose misfit is not NaN, and sorts them.
  RowSample(const Rows& all, std::span<const double> misfits, std::size_t size);
  RowSample(const RowSample&) = delete;
  RowSample& operator=(const RowSample&) = delete;

  Rows rows;

 private:
  std::vector<std::vector<double>> columns_;  // x, y and any weights
  std::vector<View> views_;
};

}  // namespace leastwise::detail
