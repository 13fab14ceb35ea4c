// From the power sums of many fits to their figures in the user's units, with one fit in each lane.
// A fit whose bounds cannot promise every figure is marked, and left to the passes of a single fit.
#pragma once

#include "kernels/batch_sums.hpp"
#include "kernels/ldlt.hpp"
#include "kernels/newton.hpp"

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {

// All that depends on x and the weights alone.
template <std::size_t kMost>
struct LaneFactors {
  VecDd matrix[(kMost + 1) * kMost];
  Vec inverses[kMost];
  Vec max_abs[kMost + 1];
  Vec inverse_r_bound;
  Vec sensitivities[kMost];  // of the coefficients about zero, to an error in the curve
};

static_assert(sizeof(LaneFactors<kMaxLaneDegree + 1>) <= kLaneFactorValues * sizeof(double));

// kTerms is zero if their number is not known when compiling.
template <std::size_t kTerms>
class LaneSolver {
 public:
  static constexpr std::size_t kMost = kTerms > 0 ? kTerms : kMaxLaneDegree + 1;

  LEASTWISE_INLINE LaneSolver(const FitBatch& lanes, std::size_t first, DdMatrixView results,
                              LaneFactors<kMost>& factors)
      : lanes_(lanes), first_(first), results_(results), factors_(factors) {}

  LEASTWISE_INLINE void factor() {
    const DdRows<Vec> matrix{factors_.matrix, terms()};
    for (std::size_t i = 0; i < terms(); ++i) {
      for (std::size_t j = i; j < terms(); ++j) matrix.set(i, j, sum(i + j));
      const Vec power = i == 0 ? splat(1.0) : factors_.max_abs[i - 1] * own(FitBatch::kXMaxAbs);
      factors_.max_abs[i] = lanes_.is_rolling ? norm(2 * i) : power;
    }
    Vec variances[kMost] = {};
    VecDd row[kMost];
    const auto keep = [&](std::size_t k, std::size_t j, VecDd value)
                          __attribute__((always_inline)) {
                            row[j] = value;
                            if (j < k) return;
                            expand(row, k);
                            for (std::size_t i = 0; i <= k; ++i)
                              variances[i] += (row[i].hi + row[i].lo) * (row[i].hi + row[i].lo);
                          };
    factors_.inverse_r_bound =
        eliminate(terms(), matrix, factors_.max_abs, factors_.inverses, keep);
    for (std::size_t j = 0; j < terms(); ++j) factors_.sensitivities[j] = sqrt(variances[j]);
  }

  LEASTWISE_INLINE void run() {
    VecDd found = sum(3 * terms() - 1);
    const NormalBounds<Vec> bounds = solve(found);
    const Vec dof = own(FitBatch::kRows) - static_cast<double>(terms());
    const auto resolved =
        (bounds.rss_error <= 0x1p-46 * found.hi) | (dof == 0) | (bounds.rss_error == 0);
    const VecDd total = sum(2 * terms() - 1);
    const VecDd centered_tss = sum(3 * terms() - 1) - total * (total / sum(0));
    const auto counts = resolved & (dof > 0);
    const VecDd rss{counts ? found.hi : Vec{}, counts ? found.lo : Vec{}};
    const Vec y_unit = 1 / own(FitBatch::kYScale);
    const Vec rss_in_units = rss.hi * y_unit * y_unit / own(FitBatch::kWScale);
    write(LaneResult::kRss, rss_in_units);
    const Vec explained =
        terms() == 1 ? Vec{} : max((centered_tss - rss).hi / centered_tss.hi, Vec{});
    write(LaneResult::kR2, centered_tss.hi > 0 ? explained : splat(kNan));
    if (lanes_.is_rolling) write_value_and_slope(y_unit);
    for (std::size_t j = 0; !lanes_.is_rolling && j < terms(); ++j) {
      write(LaneResult::kColumns + 2 * (terms() + j), coef_[j].hi);
      write(LaneResult::kColumns + 2 * (terms() + j) + 1, coef_[j].lo);
    }

    const Vec variance = dof > 0 ? rss.hi / dof : splat(kNan);
    const Vec noise = lanes_.is_sigma ? sqrt(own(FitBatch::kWScale)) : sqrt(variance) * y_unit;
    const auto settled = write_coefficients(bounds.curve_error, y_unit, noise) &
                         (bounds.orthogonality_loss <= kMaxOrthogonalityLoss);
    const auto exact = found.hi + bounds.rss_error <= 0x1p-76 * centered_tss.hi;
    const Vec verdict = resolved ? splat(LaneResult::kSettled)
                        : exact  ? splat(LaneResult::kSettledIfExact)
                                 : Vec{};
    write(LaneResult::kVerdict,
          settled & is_ordinary(rss_in_units, rss.hi) ? verdict : splat(LaneResult::kDoubtful));
  }

 private:
  [[nodiscard]] LEASTWISE_INLINE std::size_t terms() const {
    return kTerms > 0 ? kTerms : lanes_.degree + 1;
  }
  [[nodiscard]] LEASTWISE_INLINE Vec own(FitBatch::Field which) const {
    return load(field(lanes_, which, first_));
  }
  [[nodiscard]] LEASTWISE_INLINE VecDd sum(std::size_t j) const {
    return load(lanes_.sums, j * lanes_.sums.stride + first_);
  }
  LEASTWISE_INLINE void write(std::size_t column, Vec value) const {
    store(results_.hi + column * results_.stride, value);
  }

  // Whether a value came through scaling without overflow or underflow.
  LEASTWISE_INLINE static auto is_ordinary(Vec in_units, Vec value) {
    return (abs(in_units) < 0x1p1000) & ((abs(in_units) > 0x1p-960) | (value == 0));
  }

  // The floor stands for what may have underflowed beside an outlier that has left the window.
  [[nodiscard]] LEASTWISE_INLINE Vec norm(std::size_t squares) const {
    const Vec root = sqrt(sum(squares).hi);
    const auto is_exactly_zero = (root == 0) & (own(FitBatch::kYMaxAbs) == 0);
    return is_exactly_zero ? Vec{} : max(root, splat(0x1p-400));
  }

  // Rewrites coefficients of t in powers of the user's x, times its scale.
  LEASTWISE_INLINE void expand(VecDd* coef, std::size_t degree) const {
    for (std::size_t j = degree; j-- > 0;) shift_step(coef, j, degree, centre_);
  }

  LEASTWISE_INLINE NormalBounds<Vec> solve(VecDd& squares) {
    const DdRows<Vec> matrix{factors_.matrix, terms()};
    for (std::size_t j = 0; j < terms(); ++j) matrix.set(terms(), j, sum(2 * terms() - 1 + j));
    factors_.max_abs[terms()] = lanes_.is_rolling ? norm(3 * terms() - 1) : own(FitBatch::kYMaxAbs);
    const Vec rounding = 16 * kDdRoundoff * static_cast<double>(terms() + 2) *
                         (lanes_.is_rolling ? splat(1.0) : sum(0).hi);
    const NormalBounds<Vec> bounds =
        substitute(terms(), matrix, factors_.inverses, squares, factors_.max_abs,
                   factors_.inverse_r_bound, rounding + own(FitBatch::kError));
    for (std::size_t j = 0; j < terms(); ++j) coef_[j] = -matrix.at(terms(), j);
    coef_[0] = normalized(sloppy_add(coef_[0], VecDd{own(FitBatch::kYCentre), Vec{}}));
    return bounds;
  }

  LEASTWISE_INLINE void write_value_and_slope(Vec y_unit) const {
    const VecDd t = two_sum(own(FitBatch::kAt) * own(FitBatch::kXScale), -own(FitBatch::kXCentre));
    VecDd value = coef_[terms() - 1];
    VecDd slope{t.hi * 0, Vec{}};
    for (std::size_t j = terms() - 1; j-- > 0;) {
      slope = j + 2 == terms() ? value : sloppy_mul_add(slope, t, value);
      value = sloppy_mul_add(value, t, coef_[j]);
    }
    write(LaneResult::kValue, (value.hi + value.lo + t.hi * 0) * y_unit);
    write(LaneResult::kSlope,
          (slope.hi + slope.lo + t.hi * 0) * y_unit * (own(FitBatch::kXScale) * lanes_.x_unit));
  }

  // Returns where every one is right to fourteen digits, or is zero beside the size of y.
  LEASTWISE_INLINE auto write_coefficients(Vec curve_error, Vec y_unit, Vec noise) {
    Vec roundings[kMost];
    for (std::size_t k = 0; k < terms(); ++k)
      roundings[k] = 4 * kDdRoundoff * static_cast<double>(terms()) * abs(coef_[k].hi);
    for (std::size_t j = terms() - 1; j-- > 0;) {
      for (std::size_t i = j; i + 1 < terms(); ++i)
        roundings[i] += roundings[i + 1] * abs(centre_.hi);
    }
    Vec negligible = 0x1p-60 * (abs(own(FitBatch::kYCentre)) +
                                sqrt(sum(3 * terms() - 1).hi * factors_.inverses[0]));
    const Vec shrink = 1 / (abs(centre_.hi) + 2);
    expand(coef_, terms() - 1);

    auto settled = negligible >= 0;
    VecDd unit{splat(1.0), Vec{}};
    for (std::size_t j = 0; j < terms(); ++j) {
      const Vec sensitivity = factors_.sensitivities[j];
      const Vec error = sensitivity * curve_error + roundings[j];
      const auto is_zero = (abs(coef_[j].hi) <= error) & (error <= negligible);
      const VecDd product = coef_[j] * unit;
      const Vec value = is_zero ? Vec{} : (product.hi + product.lo) * y_unit;
      settled &=
          is_zero | ((error <= 0x1p-48 * abs(coef_[j].hi)) & is_ordinary(value, coef_[j].hi));
      settled &= is_ordinary(unit.hi * y_unit, splat(1.0)) & is_ordinary(unit.hi, splat(1.0));
      write(LaneResult::kColumns + 2 * j, value);
      write(LaneResult::kColumns + 2 * j + 1, sensitivity * noise * unit.hi);
      unit = unit * (own(FitBatch::kXScale) * lanes_.x_unit);
      negligible *= shrink;
    }
    return settled;
  }

  const FitBatch& lanes_;
  std::size_t first_;
  DdMatrixView results_;
  LaneFactors<kMost>& factors_;
  VecDd centre_ =
      two_sum(own(FitBatch::kXCentre), own(FitBatch::kXOrigin) * own(FitBatch::kXScale));
  VecDd coef_[kMost];
};

template <std::size_t kTerms>
void solve_lanes(const FitBatch& given, std::size_t first, std::size_t count,
                 DdMatrixView results) {
  const FitBatch lanes = given;  // a local copy cannot alias the results
  using Factors = LaneFactors<LaneSolver<kTerms>::kMost>;
  Factors own;
  // A line's factors are quicker made again than fetched.
  const bool shares = kTerms == 0 && lanes.shared_factors != nullptr;
  Factors& factors = shares ? *reinterpret_cast<Factors*>(lanes.shared_factors) : own;
  for (std::size_t i = 0; i < count; i += kLanes) {
    LaneSolver<kTerms> solver(lanes, first + i, {results.hi + i, nullptr, results.stride}, factors);
    if (!shares || (i == 0 && !lanes.has_factors)) solver.factor();
    solver.run();
  }
}

inline void solve_lanes(const FitBatch& lanes, std::size_t first, std::size_t count,
                        DdMatrixView results) {
  (lanes.degree == 1 ? solve_lanes<2> : solve_lanes<0>)(lanes, first, count, results);
}

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
