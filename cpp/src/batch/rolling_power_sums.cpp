// Rolling polynomials, with one window in each lane of the kernel. The sums of a block's windows
// are all taken about its first row, which lies in every one of them. Where those sums
// cannot resolve the residuals, the residuals from one window's fit are summed in the same way.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "batch/rolling.hpp"

namespace leastwise::detail {
namespace {

constexpr std::size_t kWindowsPerTile = 256;

class PolynomialRoller {
 public:
  PolynomialRoller(const Windows& windows, std::size_t count)
      : windows_(windows),
        length_(windows.length),
        capacity_(std::min(std::max<std::size_t>(kWindowsPerTile / length_, 1) * length_,
                           round_up(count, length_))),
        sums_(3 * windows.state.terms),
        rows_(capacity_ + length_ + kRowPadding, 4),
        fields_(capacity_, FitBatch::kFields),
        columns_(capacity_, 4 * sums_),
        results_(std::min(capacity_, kWindowsPerTile),
                 LaneResult::kColumns + 4 * windows.state.terms),
        lanes_{.degree = windows.state.terms - 1,
               .x_unit = windows.state.spec.units.axis(0).unit,
               .is_sigma = windows.state.spec.weighting == Weighting::kSigma,
               .is_rolling = true,
               .fields = {fields_.column(0), nullptr, fields_.stride()},
               .sums = {columns_.column(0), columns_.column(sums_), columns_.stride()},
               .writes_coefficients_of_t = false} {
    std::fill_n(fields_.column(0), FitBatch::kFields * fields_.stride(), 0.0);
    // Every addition errs by a few roundings of the sum of the terms' sizes.
    const auto roundings = static_cast<double>(40 * length_ + 8 * sums_ * sums_);
    std::fill_n(field(FitBatch::kError), capacity_, kDdRoundoff * roundings);
  }

  void roll(std::size_t first, std::size_t end) {
    for (; first < end; first += capacity_) {
      windows_.runner.check_cancelled();
      const std::size_t last = std::min(first + capacity_, end);
      const View x = windows_.whole.x[0].slice(first + 1 - length_, last - first + length_ - 1);
      if (read(first, last - first, origin_for(x))) {
        fit_tile(first, last - first);
        continue;
      }
      // x was rounded. About a row that they all contain, a block's windows lose no more than
      // each would alone.
      for (std::size_t start = first; start < last; start += length_) {
        double origin = kNan;
        for (std::size_t k = 0; k < length_ && std::isnan(origin); ++k)
          origin = origin_for(windows_.whole.x[0].slice(start - k, 1));
        read(start, std::min(length_, last - start), origin);
        fit_tile(start, std::min(length_, last - start));
      }
    }
  }

 private:
  // Window i has the rows from i to i + length − 1 of these.
  [[nodiscard]] double* x() const { return rows_.column(0); }
  [[nodiscard]] double* y() const { return rows_.column(1); }
  [[nodiscard]] double* weights() const { return rows_.column(2); }
  [[nodiscard]] double* field(FitBatch::Field which) const { return fields_.column(which); }

  // Returns whether x was read exactly.
  bool read(std::size_t first, std::size_t count, double origin) {
    const std::size_t rows = count + length_ - 1;
    const std::size_t start = first + 1 - length_;
    const Series& whole = windows_.whole;
    Axis axis = windows_.state.spec.units.axis(0);
    axis.origin = std::isnan(origin) ? 0 : origin;
    axis.adapt(whole.x[0]).read(start, rows, x());
    axis.adapt(windows_.points[0]).read(first, count, field(FitBatch::kAt));
    whole.y.read(start, rows, y());
    std::fill_n(field(FitBatch::kXOrigin), count, axis.origin);

    const std::size_t padded = capacity_ + length_ + kRowPadding;
    double* const w = weights();
    if (whole.weights() == nullptr) {
      std::fill_n(w, rows, 1.0);
    } else {
      whole.weights()->read(start, rows, w);
    }
    const auto lacks_gaps = [&](const double* values) {
      return std::isfinite(kernel().scan(values, rows).sum);
    };
    is_usable_.assign(rows, 1);
    is_gapless_ = whole.weights() == nullptr && lacks_gaps(x()) && lacks_gaps(y());
    for (std::size_t i = 0; !is_gapless_ && i < rows; ++i) {
      is_usable_[i] = w[i] + 0 * x()[i] + 0 * y()[i] > 0 ? 1 : 0;
      w[i] = is_usable_[i] == 1 ? w[i] : 0;
    }
    for (std::size_t k = 0; k < 4; ++k)
      std::fill(rows_.column(k) + (k == 3 ? 0 : rows), rows_.column(k) + padded, 0.0);
    std::fill_n(field(FitBatch::kWScale), count,
                whole.weights() == nullptr ? 1 : scale_weights(rows));
    const auto is_rounded = [&](const View& column, const double* values) {
      if (!may_need_origin(column)) return false;
      double max_abs = 0;
      for (const double value : std::span(values, rows)) max_abs = max(abs(value), max_abs);
      return column.is_rounded(start, rows, max_abs);
    };
    y_is_rounded_ = is_rounded(whole.y, y());
    return !is_rounded(axis.adapt(whole.x[0]), x());
  }

  // Returns the scale.
  double scale_weights(std::size_t rows) {
    const std::span w(weights(), rows);
    if (!lanes_.is_sigma) {
      const double scale = power_of_two(-exponent_above(std::ranges::max(w)) / 2 * 2);
      for (double& weight : w) weight *= scale;
      return scale;
    }
    for (double& sigma : w) sigma = sigma > 0 ? sigma : kInfinity;
    const double unit = power_of_two(std::clamp(exponent_above(std::ranges::min(w)), -500, 500));
    kernel().squares(w.data(), rows, unit, true, rows_.dd_at(2));
    std::fill_n(w.data() + rows, kRowPadding, 0.0);
    return unit * unit;
  }

  void choose_scalings(std::size_t start) {
    const std::size_t boundary = start + length_ - 1;
    const std::size_t end = std::min(boundary + length_, is_usable_.size());
    std::size_t centre = boundary;
    while (centre < end && weights()[centre] == 0) ++centre;
    if (centre == end) {
      for (centre = boundary; centre > start && weights()[centre] == 0;) --centre;
    }
    const auto set = [&](const double* values, FitBatch::Field scale_field,
                         FitBatch::Field centre_field) {
      double max_abs = 0;
      if (is_gapless_) {
        const Extent extent = kernel().scan(values + start, end - start);
        max_abs = std::max(extent.max - values[centre], values[centre] - extent.min);
      }
      for (std::size_t i = start; !is_gapless_ && i < end; ++i) {
        max_abs = std::max(max_abs, weights()[i] > 0 ? std::abs(values[i] - values[centre]) : 0);
      }
      const double scale =
          power_of_two(-exponent_above(max_abs > 0 ? max_abs : std::abs(values[centre]) + 1));
      std::fill_n(field(scale_field) + start, length_, scale);
      std::fill_n(field(centre_field) + start, length_, values[centre] * scale);
    };
    set(x(), FitBatch::kXScale, FitBatch::kXCentre);
    set(y(), FitBatch::kYScale, FitBatch::kYCentre);
    // Whether any y of each window differs from the centre's.
    std::size_t differing = 0;
    const auto differs = [&](std::size_t i) {
      return weights()[i] > 0 && y()[i] != y()[centre] ? 1U : 0U;
    };
    if (length_ > 1 && differs(boundary - 1) + differs(boundary + 1) == 2) {
      std::fill_n(field(FitBatch::kYMaxAbs) + start, length_, 1.0);
      return;
    }
    for (std::size_t i = start; i < boundary; ++i) differing += differs(i);
    for (std::size_t i = start; i <= boundary; ++i) {
      differing += differs(i + length_ - 1);
      field(FitBatch::kYMaxAbs)[i] = differing > 0 ? 1 : 0;
      differing -= differs(i);
    }
  }

  void count_rows(std::size_t count) {
    if (is_gapless_) {
      std::fill_n(field(FitBatch::kRows), count, static_cast<double>(length_));
      return;
    }
    auto rows = static_cast<int>(std::count(is_usable_.data(), is_usable_.data() + length_ - 1, 1));
    for (std::size_t i = 0; i < count; ++i) {
      rows += is_usable_[i + length_ - 1];
      field(FitBatch::kRows)[i] = rows;
      rows -= is_usable_[i];
    }
  }

  [[nodiscard]] bool has_one_x(std::size_t window) const {
    return lanes_.degree > 0 && columns_.column(2)[window] == 0 &&
           x()[window] == x()[window + length_ - 1];
  }

  void fit_tile(std::size_t first_row, std::size_t count) {
    for (std::size_t start = 0; start < count; start += length_) choose_scalings(start);
    count_rows(count);
    pending_.assign(count, 1);
    lanes_.reference = {};
    // A block has room for two stretches without noise, so it may need two references.
    for (int round = 0; round < 3 && !y_is_rounded_; ++round) {
      if (round > 0) choose_references();
      const std::size_t back = length_ - 1;
      kernel().window_sums(
          {count,
           length_,
           x() + back,
           y() + back,
           is_gapless_ ? nullptr : weights() + back,
           rows_.column(3) + back,
           {columns_.column(2 * sums_), columns_.column(3 * sums_), columns_.stride()}},
          lanes_);
      for (std::size_t done = 0; done < count; done += kWindowsPerTile)
        solve(first_row, done, std::min(kWindowsPerTile, count - done));
      if (std::memchr(pending_.data(), 1, count) == nullptr) return;
    }
    for (std::size_t start = 0; start < count; start += length_) {
      const auto block = std::span(pending_).subspan(start, std::min(length_, count - start));
      if (std::ranges::count(block, 1) > 0) windows_.fit_pending(first_row + start, block);
    }
  }

  // Each block takes the fit of its first pending window, or in the next round of its last.
  void choose_references() {
    const std::size_t terms = windows_.state.terms;
    if (references_.empty()) references_ = AlignedBuffer(capacity_, 2 * terms);
    const bool takes_first = lanes_.reference.hi == nullptr;
    if (takes_first) std::fill_n(references_.column(0), 2 * terms * references_.stride(), 0.0);
    FitBatch lanes = lanes_;
    lanes.writes_coefficients_of_t = true;
    for (std::size_t start = 0; start < pending_.size(); start += length_) {
      std::optional<std::size_t> chosen;
      for (std::size_t i = start; i < std::min(start + length_, pending_.size()); ++i)
        chosen = pending_[i] != 0 && !(takes_first && chosen) ? i : chosen;
      if (!chosen) continue;
      const std::size_t lane = *chosen % kMaxLanes;
      kernel().solve_lanes(lanes, *chosen - lane, lane + 1, results());
      for (std::size_t j = 0; j < terms; ++j) {
        const DdMatrixView found = results_.dd_at(LaneResult::kColumns + 2 * (terms + j));
        const DoubleDouble coef = DoubleDouble{found.hi[lane], found.lo[lane]} -
                                  to_dd(j == 0 ? field(FitBatch::kYCentre)[start] : 0);
        std::fill_n(references_.column(j) + start, length_, coef.hi);
        std::fill_n(references_.column(terms + j) + start, length_, coef.lo);
      }
    }
    lanes_.reference = {references_.column(0), references_.column(terms), references_.stride()};
  }

  [[nodiscard]] DdMatrixView results(std::size_t first = 0) const {
    return {results_.column(0) + first, nullptr, results_.stride()};
  }

  // Records the pending windows that are accepted, or that surely have no fit.
  void solve(std::size_t first_row, std::size_t first, std::size_t count) {
    const double* const rows = field(FitBatch::kRows) + first;
    const std::span pending = std::span(pending_).subspan(first, count);
    kernel().solve_lanes(lanes_, first, count, results());
    FitsState& state = windows_.state;
    const double* const is_accepted = results_.column(LaneResult::kIsAccepted);
    if (is_gapless_ && lanes_.reference.hi == nullptr &&
        kernel().scan(is_accepted, count).min == 1) {
      state.record(first_row + first, count, results(), rows);
      std::ranges::fill(pending, 0);
      return;
    }
    for (std::size_t i = 0; i < count; ++i) {
      const auto is_done = [&](std::size_t k) {
        return k < count && pending[k] != 0 && is_accepted[k] != 0 &&
               rows[k] >= static_cast<double>(state.terms);
      };
      std::size_t end = i;
      for (; is_done(end); ++end) pending[end] = 0;
      if (end > i) state.record(first_row + first + i, end - i, results(i), rows + i);
      i = end;
      if (i == count || pending[i] == 0) continue;
      const auto usable = static_cast<std::size_t>(rows[i]);
      const std::optional<Status> failure = shortage(usable, state.terms);
      if (!failure && !has_one_x(first + i)) continue;
      state.record_failure(first_row + first + i, failure.value_or(Status::kDependentTerms),
                           usable);
      pending[i] = 0;
    }
  }

  const Windows& windows_;
  std::size_t length_;
  std::size_t capacity_;
  std::size_t sums_;
  AlignedBuffer rows_;  // x, y and the two parts of the weights
  std::vector<std::uint8_t> is_usable_;
  bool is_gapless_ = false;
  bool y_is_rounded_ = false;
  AlignedBuffer fields_;
  AlignedBuffer columns_;
  AlignedBuffer results_;
  AlignedBuffer references_;
  std::vector<std::uint8_t> pending_;
  FitBatch lanes_;
};

}  // namespace

void roll_power_sums(const Windows& windows, std::size_t first, std::size_t end) {
  PolynomialRoller(windows, end - first).roll(first, end);
}

}  // namespace leastwise::detail
