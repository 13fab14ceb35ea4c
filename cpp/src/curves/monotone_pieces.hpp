// Where a curve rises and falls over the data's range, which says where it can take a given value.
#pragma once

#include <cstddef>
#include <vector>

#include "curves/curve_state.hpp"
#include "curves/root_bracketing.hpp"

namespace leastwise::detail {

class MonotonePieces {
 public:
  MonotonePieces(const CurveState& curve, ParallelFor& runner);

  // Appends a bracket of level − curve for each x that gives the level, in ascending order.
  void find(double level, std::vector<Bracket>& found) const;

  [[nodiscard]] Range values() const;

 private:
  // The curve is monotone from each of these to the next.
  struct CriticalPoint {
    std::size_t cut;
    double tolerance = 0;  // within which a level touches the curve there
    bool jumps = false;    // on the way to the next
  };

  [[nodiscard]] Bracket crossing(double level, std::size_t first, std::size_t last) const;

  std::vector<double> cuts_;
  std::vector<double> values_;
  std::vector<CriticalPoint> turns_;
};

// The x in each bracket at which the curve has that level. Without levels they are zero.
std::vector<double> solve_for(const CurveState& curve, std::span<const Bracket> brackets,
                              std::span<const double> levels, ParallelFor& runner);

}  // namespace leastwise::detail
