// The plain data that the kernels of smoothing exchange with the core.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/smoothing_filter.hpp"

namespace leastwise::detail {

// So many strengths are tried in one pass.
inline constexpr std::size_t kStrengthLanes = 16;
inline constexpr std::size_t kFilterBlock = 64;
// A cubic's coefficients about its knot, and then the knot's held-out error.
inline constexpr std::size_t kPieceValues = 5;

// All the rows of one x.
struct Knot {
  double x;
  double weight;
  double y;
};

struct KnotRange {
  const Knot* all;
  std::size_t size;
  double x_scale;  // brings their range to about one
};

struct SweepSums {
  DoubleDouble squares;
  DoubleDouble leverages;
};

// One of the two filters. Each leaves its evidence in the pieces until it meets the other, and from
// there on turns the other's into the curve.
struct Sweep {
  KnotRange knots;
  double rate;
  double* pieces;
  bool is_forward;
  std::size_t next;
  Evidence<DoubleDouble> side;
  SweepSums sums;
};

inline constexpr std::size_t kRunLength = 4;

// Adjacent terms of one row.
struct Run {
  double hi[kRunLength];
  double lo[kRunLength];
};

// The B-splines of one interval, in powers of x − start.
struct CubicCell {
  Run powers[4];
  double start;
};

// One run for each row, with zeros from `length` on.
struct RunColumn {
  const Run* runs;
  std::uint32_t* starts;
  std::size_t length;
};

// Fits at kStrengthLanes strengths, whose values lie side by side.
struct StrengthTables {
  const double* coef;           // with −1 for y
  const double* covariances;    // doubled off the diagonal
  const std::uint32_t* places;  // of each pair of terms among those
  std::size_t stride;
};

}  // namespace leastwise::detail
