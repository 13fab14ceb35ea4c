// Where a curve rises and falls over a range, which says where it can take a given value.
#pragma once

#include <cstddef>
#include <vector>

#include "curves/curve_state.hpp"
#include "curves/root_bracketing.hpp"

namespace leastwise::detail {

class MonotonePieces {
 public:
  MonotonePieces(const CurveState& curve, Range range, ParallelFor& runner);

  // Appends a bracket of level − curve for each x that gives the level, in ascending order.
  void find(double level, std::vector<Bracket>& found) const;

  [[nodiscard]] Range values() const;

  // The monotone piece at the lower or the upper end of the range, from that end inwards, with the
  // curve's values in place of a bracket's.
  [[nodiscard]] Bracket end_piece(bool is_upper) const;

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

// The x in each bracket at which the curve has that level. Without levels they are zero. Where one
// of the caller's functions jumps over the level, the result is NaN.
std::vector<double> solve_for(const CurveState& curve, std::span<const Bracket> brackets,
                              std::span<const double> levels, ParallelFor& runner);

}  // namespace leastwise::detail
