// From the power sums of many fits to their figures in the user's units, with one fit in each lane.
// A fit whose bounds cannot promise every figure is marked, and left to the passes of a single fit.
#pragma once

#include "many_sums.hpp"
#include "newton.hpp"
#include "normal.hpp"

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {

// kTerms is zero if their number is not known when compiling.
template <std::size_t kTerms>
class LaneSolver {
 public:
  LEASTWISE_INLINE LaneSolver(const Lanes& lanes, std::size_t first, Columns results)
      : lanes_(lanes), first_(first), results_(results) {}

  LEASTWISE_INLINE void run() {
    const NormalBounds<Vec> bounds = solve();
    const Vec dof = own(Lanes::kRows) - static_cast<double>(terms());
    const VecPair found = matrix_[terms() * (terms() + 2)];
    const auto resolved =
        (bounds.rss_error <= 0x1p-46 * found.hi) | (dof == 0) | (bounds.rss_error == 0);
    const VecPair total = sum(2 * terms() - 1);
    const VecPair spread = sum(3 * terms() - 1) - total * (total / sum(0));
    const auto counts = resolved & (dof > 0);
    const VecPair rss{counts ? found.hi : Vec{}, counts ? found.lo : Vec{}};
    const Vec y_unit = 1 / own(Lanes::kYScale);
    const Vec rss_in_units = rss.hi * y_unit * y_unit / own(Lanes::kWScale);
    write(LaneResult::kRss, rss_in_units);
    const Vec explained = terms() == 1 ? Vec{} : max((spread - rss).hi / spread.hi, Vec{});
    write(LaneResult::kR2, spread.hi > 0 ? explained : splat(kNan));
    if (lanes_.is_rolling) write_value_and_slope(y_unit);
    for (std::size_t j = 0; !lanes_.is_rolling && j < terms(); ++j) {
      write(LaneResult::kColumns + 2 * (terms() + j), coef_[j].hi);
      write(LaneResult::kColumns + 2 * (terms() + j) + 1, coef_[j].lo);
    }

    const Vec variance = dof > 0 ? rss.hi / dof : splat(kNan);
    const Vec noise = lanes_.is_sigma ? sqrt(own(Lanes::kWScale)) : sqrt(variance) * y_unit;
    const auto settled = write_coefficients(bounds.curve_error, y_unit, noise) &
                         (bounds.distortion <= kMaxSumsDistortion);
    const auto exact = found.hi + bounds.rss_error <= 0x1p-76 * spread.hi;
    const Vec verdict = resolved ? splat(LaneResult::kSettled)
                        : exact  ? splat(LaneResult::kSettledIfExact)
                                 : Vec{};
    write(LaneResult::kVerdict,
          settled & is_ordinary(rss_in_units, rss.hi) ? verdict : splat(LaneResult::kDoubtful));
  }

 private:
  static constexpr std::size_t kMaxSize = kTerms > 0 ? kTerms + 1 : kMaxLaneDegree + 2;

  [[nodiscard]] LEASTWISE_INLINE std::size_t terms() const {
    return kTerms > 0 ? kTerms : lanes_.degree + 1;
  }
  [[nodiscard]] LEASTWISE_INLINE Vec own(Lanes::Field which) const {
    return load(field(lanes_, which, first_));
  }
  [[nodiscard]] LEASTWISE_INLINE VecPair sum(std::size_t j) const {
    return load(lanes_.sums, j * lanes_.sums.stride + first_);
  }
  LEASTWISE_INLINE void write(std::size_t column, Vec value) const {
    store(results_.hi + column * results_.stride, value);
  }

  // Whether a value came through scaling without overflow or underflow.
  LEASTWISE_INLINE static auto is_ordinary(Vec in_units, Vec value) {
    return (abs(in_units) < 0x1p1000) & ((abs(in_units) > 0x1p-960) | (value == 0));
  }

  LEASTWISE_INLINE NormalBounds<Vec> solve() {
    const std::size_t size = terms() + 1;
    for (std::size_t i = 0; i < terms(); ++i) {
      for (std::size_t j = i; j < terms(); ++j) matrix_[i * size + j] = sum(i + j);
      matrix_[i * size + terms()] = sum(2 * terms() - 1 + i);
    }
    matrix_[size * size - 1] = sum(3 * terms() - 1);
    Vec reach[kMaxSize];
    Vec error = splat(16 * kPairRoundoff * static_cast<double>(terms() + 2));
    if (lanes_.is_rolling) {
      // The floor stands for what may have underflowed beside an outlier that has left the window.
      for (std::size_t j = 0; j < size; ++j) reach[j] = sqrt(matrix_[j * size + j].hi);
      for (std::size_t j = 0; j < size; ++j) {
        const auto is_exactly_zero = (reach[j] == 0) & (own(Lanes::kYReach) == 0);
        reach[j] = is_exactly_zero ? Vec{} : max(reach[j], splat(0x1p-400));
      }
    } else {
      reach[0] = splat(1.0);
      for (std::size_t j = 1; j < terms(); ++j) reach[j] = reach[j - 1] * own(Lanes::kXReach);
      reach[terms()] = own(Lanes::kYReach);
      error *= sum(0).hi;
    }
    const NormalBounds<Vec> bounds =
        eliminate(terms(), PairRows<Vec>{matrix_, size}, reach, error + own(Lanes::kError));
    for (std::size_t j = 0; j < terms(); ++j) coef_[j] = -matrix_[terms() * size + j];
    coef_[0] = normalized(loose_sum(coef_[0], VecPair{own(Lanes::kYCentre), Vec{}}));
    return bounds;
  }

  LEASTWISE_INLINE void write_value_and_slope(Vec y_unit) const {
    const VecPair t = exact_sum(own(Lanes::kAt) * own(Lanes::kXScale), -own(Lanes::kXCentre));
    VecPair value = coef_[terms() - 1];
    VecPair slope{t.hi * 0, Vec{}};
    for (std::size_t j = terms() - 1; j-- > 0;) {
      slope = j + 2 == terms() ? value : loose_sum(slope * t, value);
      value = loose_sum(value * t, coef_[j]);
    }
    write(LaneResult::kValue, (value.hi + value.lo + t.hi * 0) * y_unit);
    write(LaneResult::kSlope,
          (slope.hi + slope.lo + t.hi * 0) * y_unit * (own(Lanes::kXScale) * lanes_.x_unit));
  }

  // Returns where every one is right to fourteen digits, or is zero beside the size of y.
  LEASTWISE_INLINE auto write_coefficients(Vec curve_error, Vec y_unit, Vec noise) {
    const VecPair centre =
        exact_sum(own(Lanes::kXCentre), own(Lanes::kXOrigin) * own(Lanes::kXScale));
    const auto expand = [&](VecPair* coef, std::size_t degree) {
      for (std::size_t j = degree; j-- > 0;) shift_step(coef, j, degree, centre);
    };
    Vec variances[kMaxSize] = {};
    Vec roundings[kMaxSize];
    for (std::size_t k = 0; k < terms(); ++k) {
      VecPair* const row = matrix_ + k * (terms() + 1);
      expand(row, k);
      for (std::size_t j = 0; j <= k; ++j)
        variances[j] += (row[j].hi + row[j].lo) * (row[j].hi + row[j].lo);
      roundings[k] = 4 * kPairRoundoff * static_cast<double>(terms()) * abs(coef_[k].hi);
    }
    for (std::size_t j = terms() - 1; j-- > 0;) {
      for (std::size_t i = j; i + 1 < terms(); ++i)
        roundings[i] += roundings[i + 1] * abs(centre.hi);
    }
    Vec negligible =
        0x1p-60 * (abs(own(Lanes::kYCentre)) + sqrt(sum(3 * terms() - 1).hi / sum(0).hi));
    const Vec shrink = 1 / (abs(centre.hi) + 2);
    expand(coef_, terms() - 1);

    auto settled = negligible >= 0;
    VecPair unit{splat(1.0), Vec{}};
    for (std::size_t j = 0; j < terms(); ++j) {
      const Vec sensitivity = sqrt(variances[j]);
      const Vec error = sensitivity * curve_error + roundings[j];
      const auto is_zero = (abs(coef_[j].hi) <= error) & (error <= negligible);
      const VecPair product = coef_[j] * unit;
      const Vec value = is_zero ? Vec{} : (product.hi + product.lo) * y_unit;
      settled &=
          is_zero | ((error <= 0x1p-48 * abs(coef_[j].hi)) & is_ordinary(value, coef_[j].hi));
      settled &= is_ordinary(unit.hi * y_unit, splat(1.0)) & is_ordinary(unit.hi, splat(1.0));
      write(LaneResult::kColumns + 2 * j, value);
      write(LaneResult::kColumns + 2 * j + 1, sensitivity * noise * unit.hi);
      unit = unit * (own(Lanes::kXScale) * lanes_.x_unit);
      negligible *= shrink;
    }
    return settled;
  }

  const Lanes& lanes_;
  std::size_t first_;
  Columns results_;
  VecPair matrix_[kMaxSize * kMaxSize];
  VecPair coef_[kMaxSize];
};

template <std::size_t kTerms>
void solve_lanes(const Lanes& given, std::size_t first, std::size_t count, Columns results) {
  const Lanes lanes = given;  // a local copy cannot alias the results
  for (std::size_t i = 0; i < count; i += kLanes) {
    LaneSolver<kTerms>(lanes, first + i, {results.hi + i, nullptr, results.stride}).run();
  }
}

inline void solve_lanes(const Lanes& lanes, std::size_t first, std::size_t count, Columns results) {
  (lanes.degree == 1 ? solve_lanes<2> : solve_lanes<0>)(lanes, first, count, results);
}

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
