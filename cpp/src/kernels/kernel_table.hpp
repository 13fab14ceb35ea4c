// The loops that are compiled once per instruction set, and the plain data that they exchange with
// the core. Nothing here has a member function, so no code is shared between instruction sets.
#pragma once

#include <cstddef>
#include <cstdint>

#include "arith/double_double.hpp"
#include "kernels/smoothing_data.hpp"

namespace leastwise::detail {

// Scratch columns are padded to a multiple of this many rows, so kernels may write whole vectors.
inline constexpr std::size_t kRowPadding = 32;
inline constexpr std::size_t kMaxLanes = 8;
inline constexpr std::size_t kMaxSumsDegree = 50;
// Rows that `householder_update` may overwrite above each column of its block.
inline constexpr std::size_t kHeadroom = kMaxLanes;

inline constexpr std::size_t kFewSingularValues = 8;

// With less of 1 − h left than this, r / (1 − h) cancels, and the row is left to a real refit.
inline constexpr double kLeastOneMinusH = 0.01;

// `sum` is NaN if any value is.
struct Extent {
  double min;
  double max;
  double sum;
};

// Row i weighs (hi[i] + lo[i])·scale. A null `hi` means one, and a null `lo` zero.
struct Weights {
  const double* hi;
  const double* lo;
  double scale;
};

// Maps a value to value·scale − centre, which lies within ±max_abs.
struct AffineMap {
  double scale;
  double centre;
  double max_abs;
};

struct SumsChunk {
  std::size_t rows;
  const double* x;
  const double* y;
  Weights weights;
  AffineMap x_map;  // the centre is a multiple of 2^-6, or subtracts exactly
  AffineMap y_map;  // the centre subtracts exactly
  double total_weight;
  double max_weight;
};

// The normal equations for one column of a Gram matrix on some others.
struct NormalSystem {
  const DoubleDouble* gram;  // entry (i, j), for i <= j, is at j·size + i
  std::size_t size;
  std::size_t terms;
  const std::size_t* columns;  // of the terms, and then of y, in rising order
  const double* norms;         // likewise. An entry's error is below `error` times two of these.
  double error;
  double shift;      // times a term's squared norm, is added to its diagonal entry
  double* triangle;  // gets R, column by column, unless null
  double* space;     // 2·terms + 3 padded columns, for more terms than the power sums hold
};

template <class T>
struct NormalBounds {
  T orthogonality_loss;  // infinite if the matrix is not positive definite
  T curve_error;
  T rss_error;
};

// q[0] = 1 and q[j + 1] = q[j]·(x·x_scale − nodes[j])·scales[j].
struct NewtonForm {
  std::size_t degree;
  double x_scale;
  const double* nodes;
  const double* scales;
};

// Equally spaced scratch columns. A null `lo` asks for float64 alone.
struct DdMatrixView {
  double* hi;
  double* lo;
  std::size_t stride;
};

// One column of a design matrix: hi + lo, or hi·scale − offset where `lo` is null.
struct DesignColumn {
  const double* hi;
  const double* lo;
  double scale;
  double offset;
  std::size_t index;  // among all of the model's terms
};

struct Design {
  std::size_t rows;
  std::size_t terms;
  const DesignColumn* columns;
};

// A column, read as y·scale − offset.
struct ScaledColumn {
  const double* y;
  double scale;
  double offset;
};

struct LaneSum {
  double hi[kMaxLanes];
  double mid[kMaxLanes];
  double lo[kMaxLanes];
};

struct ResidualSums {
  LaneSum squares;  // Σ w·r²
  double rounding;  // Σ w·min(|r|, half a last place of y)²
  double misfit;    // max |r / y|, or |r| where y is zero
};

struct LinearInput {
  DoubleDouble coef;
  double scale;  // value·scale + shift is within ±1 over the data
  double shift;
};

struct LinearRows {
  std::size_t rows;
  std::size_t width;
  const LinearInput* inputs;
  const double* const* columns;
  std::ptrdiff_t row_stride;  // if not zero, the inputs are adjacent, from the first column on
  const double* y;            // may be null
  DoubleDouble constant;
  double bound;  // on the sum of the terms' sizes
  // If not null, a row's distance counts only its farthest input, and is written to this padded
  // column.
  double* distances;
};

// Over the rows that have no NaN.
struct LinearExtremes {
  double distance;  // the greatest Σ(value·scale + shift)²
  double least;     // magnitude of a result
  double largest_y;
  bool has_nan;  // among the results
};

// Leave-one-out errors of the models made of the first 1, 2, ... terms.
struct HeldOutJob {
  Design design;
  Weights weights;
  const double* residuals;  // of the model with every term
  const double* inverse_r;  // terms × terms: row j makes orthonormal term j
  const double* effects;    // the fit's coefficients on the orthonormal terms
  double* scratch;          // terms·kRowPadding
  double* squared_errors;   // for each model, kMaxLanes sums of w·e² and then of its square
  double* trusted_terms;    // per row: how many of the models left it enough of 1 − h to be counted
};

// Leave-one-out errors at several strengths of a ridge, from the terms' values along some
// directions.
struct RidgeJob {
  Design design;
  Weights weights;
  const double* residuals;
  std::size_t size;  // an even number of directions
  std::size_t ridges;
  const double* directions;  // `size` for each of the model's terms
  const double* effects;     // `size` for each strength: what a unit value adds to the residual
  const double* gains;       // likewise, what a unit square adds to the leverage
  double* scratch;           // 2·size·kRowPadding
  double* squared_errors;  // kMaxLanes for each strength; infinite if a row had too little of 1 − h
};

// The products of all pairs of columns, over a few hundred rows.
struct GramTile {
  Design design;
  Weights weights;
  DdMatrixView roots;  // a padded column for √w
  // One padded column for each of the design's, and zeros up to a multiple of kMaxLanes. They need
  // low parts if the design has any, or weights.
  DdMatrixView values;
  double* least;  // get the range of each column times √w, and are padded likewise
  double* greatest;
  DoubleDouble* sums;  // entry (i, j), for i <= j, is at j·terms + i
};

inline constexpr std::size_t kCrossRows = 64;
// Bounds the error that one tile adds to a sum, over the product of its factors' largest values.
inline constexpr double kCrossError = 0x1p-84;

// Up to kCrossRows rows of a design, and of many series.
struct CrossTile {
  Design design;
  const double* max_abs_values;  // the largest magnitude of each term
  Weights weights;
  std::size_t series;  // at most kRowPadding
  DdMatrixView
      values;  // one column for each row. It needs low parts if there are weights, and is spoilt.
  DdMatrixView sums;  // Σw·term·value for each term, and then Σw·value²
  double* largest;    // gets each series' largest |w·value|
};

inline constexpr std::size_t kMaxLaneDegree = 10;
inline constexpr std::size_t kLaneFactorValues = 300 * kMaxLanes;
inline constexpr std::size_t kBatchSeries = 16;
inline constexpr std::size_t kBatchRows = 128;

// Many polynomial fits, as columns with one entry for each.
struct FitBatch {
  // The sums are of t = x·scale − centre and of y likewise, with weights times their scale.
  enum Field : std::uint8_t {
    kRows,
    kZeroWeights,  // how many rows had one
    kIsRounded,    // whether reading x rounded it
    kLeverage,     // bounds that of a row of the least weight, over the range of x
    kError,
    kXMin,
    kXMax,
    kYMin,
    kYMax,
    kWScale,
    kXOrigin,
    kXScale,
    kXCentre,
    kXMaxAbs,
    kYScale,
    kYCentre,
    kYMaxAbs,
    kWMin,
    kWMax,
    kAt,           // where to give the value and the slope
    kCenteredTss,  // of y, which a solve without a reference leaves for one with
    kFields,
  };

  std::size_t degree;
  double x_unit;
  bool is_sigma;
  bool is_rolling;  // errors are then relative to the terms' norms, and there is a kAt
  DdMatrixView fields;
  DdMatrixView sums;  // in the order of `add_power_sums`
  // If all have the same powers of x: aligned room for kLaneFactorValues, which a solve fills.
  double* shared_factors = nullptr;
  bool has_factors = false;
  bool writes_coefficients_of_t = true;
  // For windows: unless null, the coefficients of t in a polynomial that is taken out of y before
  // it is summed. The kernel then fits the residuals, and adds this polynomial back.
  DdMatrixView reference = {};
  // For windows of a plane in `degree` inputs, else null: the scale, the centre and the kAt of each
  // input in turn. The sums are then the upper triangle of [1 | t | y], column by column.
  double* axes = nullptr;
};

struct LaneResult {
  // Each coefficient and its standard error follow, and then, on request, the two parts of each
  // coefficient of t.
  enum Column : std::uint8_t { kIsAccepted, kRss, kR2, kValue, kSlope, kColumns };
};

// kBatchSeries values for each row, and a multiple of four rows. Weights or sigma may be null.
struct SeriesTile {
  std::size_t rows;
  const double* x;
  const double* y;
  const double* w;
  std::size_t gapless_rows;  // so many leading ones are usable in every series
  bool has_powers;  // the sums of powers of x are whole already, and are to stay as they are
};

// The rows of some windows. An unusable one has a weight of zero.
struct WindowRows {
  DdMatrixView values;  // a column for each input, and then y
  const double* w_hi;   // null if all are one
  const double* w_lo;
  // A column for each sum. Entry i gets the sum from row i to its block's split, and entry
  // `forward` + i that from the split to row i.
  DdMatrixView partial;
  std::size_t forward;
};

// Successive windows that all have the row before `split`, about which they are summed.
struct WindowBlock {
  std::size_t first;  // window
  std::size_t count;
  std::size_t start;  // row
  std::size_t split;
  std::size_t end;
  std::size_t flat_start;  // from this row to before the next, every y is the centre's
  std::size_t flat_end;
  double scales[kMaxLaneDegree + 1];  // of each input, and then of y
  double centres[kMaxLaneDegree + 1];
  DoubleDouble reference[kMaxLaneDegree + 1];
};

// The running sums of one group's line, with t and y taken about centres that all groups share.
struct LineSums {
  Run sums;            // Σt, Σt², Σy and Σt·y
  double extremes[4];  // the least of x, −x, y and −y
  DoubleDouble y_squares;
  double rows;
  double missing;
};

struct GroupedRows {
  std::size_t rows;
  const double* x;
  const double* y;
  const double* groups;
  double count;     // of groups. The table has one more entry, for the rows of none.
  double x_centre;  // these subtract exactly
  double y_centre;
};

// Each row's runs come in the order of their starts.
struct SparseTile {
  std::size_t rows;
  std::size_t slots;
  const RunColumn* columns;
  Weights weights;
};

struct Kernel {
  const char* name;
  bool has_fma;

  Extent (*scan)(const double* values, std::size_t size);
  // Copies rows of adjacent values, `row_stride` apart, into padded columns.
  void (*transpose)(const double* values, std::ptrdiff_t row_stride, std::size_t rows,
                    std::size_t columns, DdMatrixView out);
  // Copies kBatchSeries adjacent values from each row.
  void (*copy_rows)(const double* values, std::ptrdiff_t row_stride, std::size_t rows, double* out);
  // Makes the weights (value / unit)², or their inverses.
  void (*squares)(const double* values, std::size_t size, double unit, bool invert,
                  DdMatrixView weights);
  void (*multiply_columns)(DdMatrixView left, DdMatrixView right, std::size_t size,
                           DdMatrixView out);

  // Adds Σw·t^j (j <= 2·degree), Σw·t^j·y (j <= degree) and Σw·y² to `sums`, in that order.
  // Returns e such that each error is below e times the largest |term / w| that the windows allow.
  double (*add_power_sums)(const SumsChunk& chunk, std::size_t degree, DoubleDouble* sums);
  // Writes the solution followed by the residual sum of squares, and the zeroed terms × terms
  // `inverse_r`.
  NormalBounds<double> (*solve_normal)(const NormalSystem& system, DoubleDouble* solution,
                                       DdMatrixView inverse_r);

  // Polynomials of many series at once. The first widens their ranges and counts their rows. The
  // second adds to their sums and to the bounds on those.
  void (*scan_series)(const SeriesTile& tile, const FitBatch& lanes);
  void (*add_series_sums)(const SeriesTile& tile, const FitBatch& lanes);
  // Sets a block's partial sums. Blocks must come in order.
  void (*partial_sums)(const WindowRows& rows, const WindowBlock& block, const FitBatch& lanes);
  // Sets the sums of so many windows, each from two of the partial ones.
  void (*window_sums)(const WindowRows& rows, const std::uint32_t* firsts,
                      const std::uint32_t* seconds, std::size_t count, const FitBatch& lanes);
  void (*add_line_sums)(const GroupedRows& rows, LineSums* table);
  // Writes columns of `count` results, in the order of LaneResult.
  void (*solve_lanes)(const FitBatch& lanes, std::size_t first, std::size_t count,
                      DdMatrixView results);

  // Returns e such that each error is below e·rows times the two columns' magnitudes.
  double (*add_gram)(const GramTile& tile);
  // Adds the products of one row to sums that are stored in the same way.
  void (*add_row_gram)(const DoubleDouble* values, DoubleDouble weight, std::size_t size,
                       DoubleDouble* sums);
  void (*add_dds)(const DoubleDouble* terms, std::size_t count, DoubleDouble* sums);
  void (*add_cross_sums)(const CrossTile& tile);

  // Multiplies each score by |distance|·rescale and returns the position of the largest.
  std::size_t (*leja_step)(ScaledColumn distances, double* scores, std::size_t size,
                           double rescale);
  void (*newton_columns)(const NewtonForm& form, const double* x, std::size_t size,
                         DdMatrixView out);
  // Writes scale·(polynomial − target), where a null target is zero.
  void (*newton_evaluate)(const NewtonForm& form, const DoubleDouble* coef, ScaledColumn target,
                          double scale, const double* x, std::size_t size, double* out);
  // Rewrites degree + 1 coefficients in powers of x·x_scale + origin, and bounds on their errors
  // with them.
  void (*newton_expand)(const NewtonForm& form, DoubleDouble origin, DoubleDouble* coef,
                        double* bounds);

  // sin 1, cos 1, sin 2, ... of 2π·(x / period + phase).
  void (*fourier_columns)(DoubleDouble period, DoubleDouble phase, std::size_t harmonics,
                          const double* x, std::size_t size, DdMatrixView out);
  // The B-splines that are nonzero from knots[0] to knots[1]. `degree` knots lie before and after.
  void (*spline_columns)(const double* knots, std::size_t degree, double x_scale, const double* x,
                         std::size_t size, DdMatrixView out);

  // Writes √w to a padded column.
  void (*root_weights)(Weights weights, std::size_t size, double* out);
  // out = factor·(values·scale − offset), where null factors are one.
  void (*weigh_column)(ScaledColumn column, const double* factors, std::size_t size, double* out);
  // Replaces the column-major upper triangle `r` by that of itself stacked on `block`, whose
  // columns are padded, and are taken as zero before `first_column`.
  void (*householder_update)(double* r, std::size_t columns, std::size_t first_column,
                             double* block, std::size_t rows, std::size_t stride);
  // Of a square matrix with at most kFewSingularValues columns, the greatest first.
  void (*singular_values)(const double* matrix, std::size_t size, double* out);
  // Column-major inverse of the leading terms × terms triangle of `r`.
  void (*invert_triangle)(const double* r, std::size_t stride, std::size_t terms, double* inverse);
  // Replaces the lower triangle by its factor. Returns the least pivot, or zero if there is no
  // factor.
  double (*cholesky)(double* matrix, std::size_t size, std::size_t stride);
  // In place. The columns of `sides` have the factor's stride.
  void (*cholesky_solve)(const double* factor, std::size_t size, std::size_t stride, double* sides,
                         std::size_t count);
  // Of square matrices by columns, where ‖A·Z·v‖² + ‖B·Z·v‖² is ‖v‖² wherever Z·v is not zero.
  // Rotates Z until the columns of A·Z and of B·Z are orthogonal, and writes their squared norms.
  void (*diagonalize)(std::size_t size, const double* a, const double* b, double* z,
                      double* squares);

  void (*residuals)(const Design& design, const DoubleDouble* coef, ScaledColumn target,
                    DdMatrixView out);
  // The same in float64 alone, for residuals that dwarf its rounding.
  void (*residuals_f64)(const Design& design, const DoubleDouble* coef, ScaledColumn target,
                        DdMatrixView out);
  // Writes y plus the linear model. Its error is about 2^-104·width·bound.
  LinearExtremes (*add_linear)(const LinearRows& rows, double* out);
  // Adds Aᵀ·W·r to `gradient`, and overwrites r with W·r. If `triple_precision`, the products and
  // their sums are kept to three times the precision of float64.
  void (*add_gradient)(const Design& design, ScaledColumn target, Weights weights,
                       DdMatrixView residuals, bool triple_precision, LaneSum* gradient,
                       ResidualSums& sums);
  // Writes ‖L·row‖² in float64, for a square lower triangle L. `scratch` holds terms·kRowPadding.
  void (*leverages_f64)(const Design& design, const double* triangle, double* scratch, double* out);
  // Returns whether some row's leverage was too near one to be counted.
  bool (*add_held_out_errors)(const HeldOutJob& job);
  void (*add_ridge_errors)(const RidgeJob& job);

  // Takes a filter through so many more knots.
  void (*sweep_knots)(Sweep& sweep, std::size_t count, bool meets_other);
  // Writes Σw·e² for up to kStrengthLanes rates, a multiple of kMaxLanes. For each, `scratch` holds
  // kPieceValues for each knot of a block and for each block.
  void (*held_out_of_knots)(const KnotRange& knots, const double* rates, std::size_t count,
                            double* scratch, double* scores);
  void (*cubic_runs)(const CubicCell* table, const std::uint32_t* cells, const double* x,
                     double x_scale, std::size_t rows, Run* out);
  // Multiplies each run by one lane of another.
  void (*scale_runs)(const Run* values, const Run* factors, std::size_t lane, std::size_t rows,
                     Run* out);
  // To a square matrix by rows, of which the upper triangle is then whole.
  void (*add_run_products)(const SparseTile& tile, DdMatrixView sums);
  // Adds to Σw·e² of each strength, which becomes infinite if a row has a leverage of about one.
  void (*held_out_of_runs)(const SparseTile& tile, const StrengthTables& fits, double* scores);
  void (*add_multiple_dds)(const DoubleDouble* values, DoubleDouble factor, std::size_t count,
                           DoubleDouble* sums);
};

// The widest kernel that the processor runs, or the one that LEASTWISE_KERNEL names.
const Kernel& kernel();

}  // namespace leastwise::detail
