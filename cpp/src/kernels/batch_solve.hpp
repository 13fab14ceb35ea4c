// From the power sums of many fits to their figures in the user's units, with one fit in each lane.
// A fit that the acceptance rule refuses is marked, and left to a more careful route.
#pragma once

#include "kernels/acceptance.hpp"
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

// kTerms is zero if their number is not known when compiling. kPlane is for a plane in several
// inputs, and not a polynomial in one.
template <std::size_t kTerms, bool kPlane>
class LaneSolver {
 public:
  static constexpr std::size_t kMost = kTerms > 0 ? kTerms : kMaxLaneDegree + 1;

  LEASTWISE_INLINE LaneSolver(const FitBatch& lanes, std::size_t first, DdMatrixView results,
                              LaneFactors<kMost>& factors)
      : lanes_(lanes), first_(first), results_(results), factors_(factors) {}

  LEASTWISE_INLINE void factor() {
    const DdRows<Vec> matrix{factors_.matrix, terms()};
    for (std::size_t i = 0; i < terms(); ++i) {
      for (std::size_t j = i; j < terms(); ++j) matrix.set(i, j, product(i, j));
      const Vec power = i == 0 ? splat(1.0) : factors_.max_abs[i - 1] * own(FitBatch::kXMaxAbs);
      factors_.max_abs[i] = lanes_.is_rolling ? norm(i) : power;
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
    VecDd found = product(terms(), terms());
    const NormalBounds<Vec> bounds = solve(found);
    const Vec dof = own(FitBatch::kRows) - static_cast<double>(terms());
    Acceptance<Vec> rule{Vec{}, bounds.curve_error, Vec{}, found.hi, bounds.rss_error};
    const VecDd centered_tss = lanes_.reference.hi == nullptr ? summed_tss() : add_reference(rule);
    rule.signal = sqrt(centered_tss.hi);
    rule.rss = dof > 0 ? rule.rss : Vec{};
    rule.rss_error = dof > 0 ? rule.rss_error : Vec{};
    const auto counts = rule.rss > rule.rss_error;
    const VecDd rss{counts ? found.hi : Vec{}, counts ? found.lo : Vec{}};
    const Vec y_unit = 1 / own(FitBatch::kYScale);
    const Vec rss_in_units = rss.hi * y_unit * y_unit / own(FitBatch::kWScale);
    store(field(lanes_, FitBatch::kLeverage, first_), factors_.inverse_r_bound);
    write(LaneResult::kRss, rss_in_units);
    const Vec explained =
        terms() == 1 ? Vec{} : max((centered_tss - rss).hi / centered_tss.hi, Vec{});
    write(LaneResult::kR2, centered_tss.hi > 0 ? explained : splat(kNan));
    if (lanes_.is_rolling) write_value_and_slope(y_unit);
    for (std::size_t j = 0; lanes_.writes_coefficients_of_t && j < terms(); ++j) {
      write(LaneResult::kColumns + 2 * (terms() + j), coef_[j].hi);
      write(LaneResult::kColumns + 2 * (terms() + j) + 1, coef_[j].lo);
    }

    const Vec variance = dof > 0 ? rss.hi / dof : splat(kNan);
    const Vec noise = lanes_.is_sigma ? sqrt(own(FitBatch::kWScale)) : sqrt(variance) * y_unit;
    const auto is_accepted =
        write_coefficients(rule, centered_tss.hi, y_unit, noise) & rule.accepts_curve() &
        (bounds.orthogonality_loss <= kMaxOrthogonalityLoss) & is_ordinary(rss_in_units, rss.hi);
    write(LaneResult::kIsAccepted, is_accepted ? splat(1.0) : Vec{});
  }

 private:
  [[nodiscard]] LEASTWISE_INLINE std::size_t terms() const {
    return kTerms > 0 ? kTerms : lanes_.degree + 1;
  }
  [[nodiscard]] LEASTWISE_INLINE Vec own(FitBatch::Field which) const {
    return load(field(lanes_, which, first_));
  }
  // The sum of term i times term j, which is not below it. One past the last term is y.
  [[nodiscard]] LEASTWISE_INLINE VecDd product(std::size_t i, std::size_t j) const {
    const std::size_t sum = i + (kPlane ? j * (j + 1) / 2 : j < terms() ? j : 2 * terms() - 1);
    const std::size_t at = sum * lanes_.sums.stride + first_;
    return {load(lanes_.sums.hi + at), load(lanes_.sums.lo + at)};
  }
  enum AxisField : std::uint8_t { kScale, kCentre, kPoint };
  [[nodiscard]] LEASTWISE_INLINE Vec axis(std::size_t term, AxisField which) const {
    return load(lanes_.axes + (3 * (term - 1) + which) * lanes_.fields.stride + first_);
  }
  LEASTWISE_INLINE void write(std::size_t column, Vec value) const {
    store(results_.hi + column * results_.stride, value);
  }

  // Whether a value came through scaling without overflow or underflow.
  LEASTWISE_INLINE static auto is_ordinary(Vec in_units, Vec value) {
    return (abs(in_units) < 0x1p1000) & ((abs(in_units) > 0x1p-960) | (value == 0));
  }

  // The floor stands for what may have underflowed beside an outlier that has left the window.
  [[nodiscard]] LEASTWISE_INLINE Vec norm(std::size_t term) const {
    const Vec root = sqrt(product(term, term).hi);
    const auto is_exactly_zero = (root == 0) & (own(FitBatch::kYMaxAbs) == 0);
    return is_exactly_zero ? Vec{} : max(root, splat(0x1p-400));
  }

  // Rewrites coefficients of t in powers of the user's x, times its scale.
  LEASTWISE_INLINE void expand(VecDd* coef, std::size_t degree) const {
    for (std::size_t j = degree; j-- > 0;) {
      if constexpr (kPlane) {
        coef[0] = fnma(coef[0], coef[j + 1], axis(j + 1, kCentre));
      } else {
        shift_step(coef, j, degree, centre_);
      }
    }
  }

  // The elimination's own rounding acts as a further error in the sums.
  [[nodiscard]] LEASTWISE_INLINE Vec sum_error() const {
    return own(FitBatch::kError) + 16 * kDdRoundoff * static_cast<double>(terms() + 2) *
                                       (lanes_.is_rolling ? splat(1.0) : product(0, 0).hi);
  }

  // NaN, which fails the acceptance rule, if a dominant weight leaves it inaccurate.
  [[nodiscard]] LEASTWISE_INLINE VecDd summed_tss() const {
    const VecDd total = product(0, terms());
    VecDd tss = product(terms(), terms()) - total * (total / product(0, 0));
    const Vec y_size = factors_.max_abs[terms()];
    tss.hi = sum_is_accurate(tss.hi, 4 * sum_error() * y_size * y_size) ? tss.hi : splat(kNan);
    store(field(lanes_, FitBatch::kCenteredTss, first_), tss.hi);
    return tss;
  }

  // Turns a fit of residuals into the fit of y, and returns y's total sum of squares.
  LEASTWISE_INLINE VecDd add_reference(Acceptance<Vec>& rule) {
    Vec sizes = factors_.max_abs[terms()];
    for (std::size_t j = 0; j < terms(); ++j) {
      const VecDd reference = load(lanes_.reference, j * lanes_.reference.stride + first_);
      sizes += abs(reference.hi) * factors_.max_abs[j];
      coef_[j] = normalized(sloppy_add(coef_[j], reference));
    }
    const Vec noise = residual_rounding(terms(), sizes);
    // A reference far from the window's own curve rounds more than that curve would.
    const Vec tss = own(FitBatch::kCenteredTss);
    rule.floor = min(noise, residual_rounding(terms(), 1024 * sqrt(tss)));
    rule.curve_error += noise;
    rule.rss_error += 2 * noise * (sqrt(abs(rule.rss)) + noise);
    return {tss, Vec{}};
  }

  LEASTWISE_INLINE NormalBounds<Vec> solve(VecDd& squares) {
    const DdRows<Vec> matrix{factors_.matrix, terms()};
    for (std::size_t j = 0; j < terms(); ++j) matrix.set(terms(), j, product(j, terms()));
    factors_.max_abs[terms()] = lanes_.is_rolling ? norm(terms()) : own(FitBatch::kYMaxAbs);
    const NormalBounds<Vec> bounds =
        substitute(terms(), matrix, factors_.inverses, squares, factors_.max_abs,
                   factors_.inverse_r_bound, sum_error());
    for (std::size_t j = 0; j < terms(); ++j) coef_[j] = -matrix.at(terms(), j);
    coef_[0] = normalized(sloppy_add(coef_[0], VecDd{own(FitBatch::kYCentre), Vec{}}));
    return bounds;
  }

  LEASTWISE_INLINE void write_value_and_slope(Vec y_unit) const {
    if constexpr (kPlane) {
      VecDd value = coef_[0];
      for (std::size_t j = 1; j < terms(); ++j)
        value = sloppy_mul_add(
            coef_[j], two_sum(axis(j, kPoint) * axis(j, kScale), -axis(j, kCentre)), value);
      write(LaneResult::kValue, (value.hi + value.lo) * y_unit);
      return write(LaneResult::kSlope, splat(kNan));
    }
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

  // Returns where every one is accepted, or is zero beside the size of y.
  LEASTWISE_INLINE auto write_coefficients(const Acceptance<Vec>& rule, Vec tss, Vec y_unit,
                                           Vec noise) {
    Vec roundings[kMost];
    for (std::size_t k = 0; k < terms(); ++k)
      roundings[k] = 4 * kDdRoundoff * static_cast<double>(terms()) * abs(coef_[k].hi);
    for (std::size_t j = terms() - 1; j-- > 0;) {
      if (kPlane) roundings[0] += roundings[j + 1] * abs(axis(j + 1, kCentre));
      for (std::size_t i = j; !kPlane && i + 1 < terms(); ++i)
        roundings[i] += roundings[i + 1] * abs(centre_.hi);
    }
    const Vec y_size = abs(own(FitBatch::kYCentre)) + sqrt(tss * factors_.inverses[0]);
    Vec size = y_size;
    const Vec shrink = 1 / (abs(centre_.hi) + 2);
    expand(coef_, terms() - 1);

    auto accepted = size >= 0;
    VecDd unit{splat(1.0), Vec{}};
    for (std::size_t j = 0; j < terms(); ++j) {
      if (kPlane && j > 0) {
        unit.hi = axis(j, kScale);
        size = y_size / (abs(axis(j, kCentre)) + 2);
      }
      const Vec sensitivity = factors_.sensitivities[j];
      const Vec error = sensitivity * rule.curve_error + roundings[j];
      const auto is_zero = (abs(coef_[j].hi) <= error) & is_negligible(error, size);
      const VecDd in_unit = coef_[j] * unit;
      const Vec value = is_zero ? Vec{} : (in_unit.hi + in_unit.lo) * y_unit;
      accepted &= is_zero | (rule.accepts_coefficient(coef_[j].hi, error, size) &
                             is_ordinary(value, coef_[j].hi));
      accepted &= is_ordinary(unit.hi * y_unit, splat(1.0)) & is_ordinary(unit.hi, splat(1.0));
      write(LaneResult::kColumns + 2 * j, value);
      write(LaneResult::kColumns + 2 * j + 1, sensitivity * noise * unit.hi);
      if (!kPlane) unit = unit * (own(FitBatch::kXScale) * lanes_.x_unit);
      size *= shrink;
    }
    return accepted;
  }

  const FitBatch& lanes_;
  std::size_t first_;
  DdMatrixView results_;
  LaneFactors<kMost>& factors_;
  VecDd centre_ =
      two_sum(own(FitBatch::kXCentre), own(FitBatch::kXOrigin) * own(FitBatch::kXScale));
  VecDd coef_[kMost];
};

template <std::size_t kTerms, bool kPlane = false>
void solve_lanes(const FitBatch& given, std::size_t first, std::size_t count,
                 DdMatrixView results) {
  const FitBatch lanes = given;  // a local copy cannot alias the results
  using Factors = LaneFactors<LaneSolver<kTerms, kPlane>::kMost>;
  Factors own;
  // A line's factors are quicker made again than fetched.
  const bool shares = kTerms == 0 && lanes.shared_factors != nullptr;
  Factors& factors = shares ? *reinterpret_cast<Factors*>(lanes.shared_factors) : own;
  for (std::size_t i = 0; i < count; i += kLanes) {
    LaneSolver<kTerms, kPlane> solver(lanes, first + i, {results.hi + i, nullptr, results.stride},
                                      factors);
    if (!shares || (i == 0 && !lanes.has_factors)) solver.factor();
    solver.run();
  }
}

inline void solve_lanes(const FitBatch& lanes, std::size_t first, std::size_t count,
                        DdMatrixView results) {
  (lanes.axes != nullptr ? solve_lanes<0, true>
   : lanes.degree == 1   ? solve_lanes<2>
                         : solve_lanes<0>)(lanes, first, count, results);
}

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
