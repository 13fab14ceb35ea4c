// The passes of the smoothing spline over its knots.
#pragma once

#include "kernels/kernel_table.hpp"
#include "kernels/smoothing_filter.hpp"

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {
namespace filter {

// From before knot i to before the next one in that direction.
template <class Kept, class T>
LEASTWISE_INLINE void pass_knot(Evidence<Kept>& side, const KnotRange& knots, std::size_t i,
                                bool is_forward, T rate) {
  const Knot& knot = knots.all[i];
  observe(side, knot.weight, knot.y);
  const std::size_t next = is_forward ? i + 1 : i - 1;
  if (next < knots.size) advance(side, abs(knots.all[next].x - knot.x) * knots.x_scale, rate);
}

// The sides leave the knot itself out, so together they give its held-out error. The slope of the
// right side's sum of squares is the force on the spline, which gives its higher derivatives.
LEASTWISE_INLINE void write_piece(const Evidence<double>& left, const Evidence<double>& right,
                                  const Knot& knot, double rate, double* piece, SweepSums& sums) {
  const PointEstimate<double> others = combine(left, right);
  const double error = knot.y - others.value;
  const double kept = 1 / (1 + knot.weight * others.variance);
  const double leverage = knot.weight * others.variance * kept;
  const double value = others.value * kept + knot.y * leverage;
  const double slope = others.slope + others.covariance * (knot.weight * kept * error);
  const double shear = (value + right.distance * slope - right.level) / right.variance;
  piece[0] = value;
  piece[1] = slope;
  piece[2] = -rate / 2 * (right.distance * shear + right.slope_weight * (slope + right.slope));
  piece[3] = rate * (1.0 / 6) * shear;
  piece[4] = error;
  add(sums.squares, knot.weight * (error * kept) * (error * kept));
  add(sums.leverages, leverage);
}

}  // namespace filter

inline void sweep_knots(Sweep& given, std::size_t count, bool meets_other) {
  Sweep sweep = given;  // a local copy cannot alias the pieces
  for (; count > 0; --count) {
    const std::size_t i = sweep.next;
    double* const piece = sweep.pieces + kPieceValues * i;
    const Evidence<double> own = filter::leading(sweep.side);
    filter::pass_knot(sweep.side, sweep.knots, i, sweep.is_forward, sweep.rate);
    sweep.next = sweep.is_forward ? i + 1 : i - 1;
    if (!meets_other) {
      std::memcpy(piece, &own, sizeof own);
      continue;
    }
    const Evidence<double> other{piece[0], piece[1], piece[2], piece[3], piece[4]};
    filter::write_piece(sweep.is_forward ? own : other, sweep.is_forward ? other : own,
                        sweep.knots.all[i], sweep.rate, piece, sweep.sums);
  }
  given = sweep;
}

// The forward filter is kept only at the start of each block, and is run again when the backward
// one gets there.
inline void held_out_of_knots(const KnotRange& knots, const double* rates, std::size_t count,
                              double* scratch, double* scores) {
  using Side = Evidence<Vec>;
  const std::size_t vectors = count / kLanes;
  auto* const block = reinterpret_cast<Side*>(scratch);
  Side* const starts = block + kFilterBlock * vectors;
  Side left[kStrengthLanes / kLanes];
  Side right[kStrengthLanes / kLanes];
  Vec sums[kStrengthLanes / kLanes] = {};
  for (std::size_t v = 0; v < vectors; ++v) {
    left[v] = right[v] = {splat(kNoEvidence.variance), Vec{}, splat(kNoEvidence.slope_weight),
                          Vec{}, Vec{}};
  }
  const std::size_t last = (knots.size - 1) / kFilterBlock;
  for (std::size_t b = 0; b <= last; ++b) {
    for (std::size_t v = 0; v < vectors; ++v) starts[b * vectors + v] = left[v];
    for (std::size_t i = b * kFilterBlock; b < last && i < (b + 1) * kFilterBlock; ++i) {
      for (std::size_t v = 0; v < vectors; ++v)
        filter::pass_knot(left[v], knots, i, true, load(rates + v * kLanes));
    }
  }
  for (std::size_t b = last + 1; b-- > 0;) {
    const std::size_t first = b * kFilterBlock;
    const std::size_t size = min(kFilterBlock, knots.size - first);
    for (std::size_t v = 0; v < vectors; ++v) left[v] = starts[b * vectors + v];
    for (std::size_t i = 0; i < size; ++i) {
      for (std::size_t v = 0; v < vectors; ++v) {
        block[i * vectors + v] = left[v];
        filter::pass_knot(left[v], knots, first + i, true, load(rates + v * kLanes));
      }
    }
    for (std::size_t i = size; i-- > 0;) {
      const Knot& knot = knots.all[first + i];
      for (std::size_t v = 0; v < vectors; ++v) {
        const Vec error = knot.y - filter::combine(block[i * vectors + v], right[v]).value;
        sums[v] += knot.weight * error * error;
        filter::pass_knot(right[v], knots, first + i, false, load(rates + v * kLanes));
      }
    }
  }
  for (std::size_t v = 0; v < vectors; ++v) store(scores + v * kLanes, sums[v]);
}

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
