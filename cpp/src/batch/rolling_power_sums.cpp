// Rolling polynomials, with one window in each lane of the kernel. The sums of a block's windows
// are all taken about its first row, which lies in every one of them.
#include <algorithm>
#include <array>
#include <cmath>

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
        results_(room_for_results()),
        lanes_{.degree = windows.state.terms - 1,
               .x_unit = windows.state.spec.units.axis(0).unit,
               .is_sigma = windows.state.spec.weighting == Weighting::kSigma,
               .is_rolling = true,
               .fields = {fields_.column(0), nullptr, fields_.stride()},
               .sums = {columns_.column(0), columns_.column(sums_), columns_.stride()}} {
    std::fill_n(fields_.column(0), FitBatch::kFields * fields_.stride(), 0.0);
    // Every addition errs by a few roundings of the sum of the terms' sizes.
    const auto roundings = static_cast<double>(40 * length_ + 8 * sums_ * sums_);
    std::fill_n(field(FitBatch::kError), capacity_, kDdRoundoff * roundings);
  }

  void roll(std::size_t first, std::size_t end) {
    for (; first < end; first += capacity_) {
      windows_.runner.check_cancelled();
      const std::size_t count = std::min(capacity_, end - first);
      read(first, count);
      for (std::size_t start = 0; start < count; start += length_) choose_scalings(start);
      count_rows(count);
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
      for (std::size_t done = 0; done < count; done += kWindowsPerTile) {
        solve(first, done, std::min(kWindowsPerTile, count - done));
      }
    }
  }

 private:
  // Window i has the rows from i to i + length − 1 of these.
  [[nodiscard]] double* x() const { return rows_.column(0); }
  [[nodiscard]] double* y() const { return rows_.column(1); }
  [[nodiscard]] double* weights() const { return rows_.column(2); }
  [[nodiscard]] double* field(FitBatch::Field which) const { return fields_.column(which); }

  [[nodiscard]] AlignedBuffer room_for_results() const {
    return {std::min(capacity_, kWindowsPerTile), LaneResult::kColumns + 2 * windows_.state.terms};
  }

  void read(std::size_t first, std::size_t count) {
    const std::size_t rows = count + length_ - 1;
    const std::size_t start = first + 1 - length_;
    const Series& whole = windows_.whole;
    Axis axis = windows_.state.spec.units.axis(0);
    axis.origin = origin_for(whole.x[0].slice(start, rows));
    if (std::isnan(axis.origin)) axis.origin = 0;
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

  // One far row can hide the others' residuals from the sums. So a window counts as free of noise
  // only if the curve also passes through its first and last rows, each to its own rounding.
  void check_ends(std::size_t first, std::span<double> verdicts) {
    if (ends_.empty()) ends_ = room_for_results();
    const DdMatrixView results{ends_.column(0), nullptr, ends_.stride()};
    std::array<double, kWindowsPerTile> ys{};
    for (const bool from_start : {true, false}) {
      for (std::size_t i = 0; i < verdicts.size(); ++i) {
        if (verdicts[i] != LaneResult::kSettledIfExact) continue;
        std::size_t row = first + i + (from_start ? 0 : length_ - 1);
        while (is_usable_[row] == 0) row = from_start ? row + 1 : row - 1;
        field(FitBatch::kAt)[first + i] = x()[row];
        ys[i] = y()[row];
      }
      kernel().solve_lanes(lanes_, first, verdicts.size(), results);
      for (std::size_t i = 0; i < verdicts.size(); ++i) {
        const bool fits =
            std::abs(ends_.column(LaneResult::kValue)[i] - ys[i]) <= 0x1p-40 * std::abs(ys[i]);
        if (verdicts[i] == LaneResult::kSettledIfExact && !fits)
          verdicts[i] = LaneResult::kDoubtful;
      }
    }
  }

  [[nodiscard]] bool has_one_x(std::size_t window) const {
    return lanes_.degree > 0 && columns_.column(2)[window] == 0 &&
           x()[window] == x()[window + length_ - 1];
  }

  void solve(std::size_t first_row, std::size_t first, std::size_t count) {
    const DdMatrixView results{results_.column(0), nullptr, results_.stride()};
    const double* const rows = field(FitBatch::kRows) + first;
    kernel().solve_lanes(lanes_, first, count, results);
    FitsState& state = windows_.state;
    state.record(first_row + first, count, results, rows);
    const std::span verdicts(results_.column(LaneResult::kVerdict), count);
    const Extent extent = kernel().scan(verdicts.data(), count);
    if (extent.max == LaneResult::kSettledIfExact) check_ends(first, verdicts);
    if (is_gapless_ && extent.min == LaneResult::kSettled && extent.max == extent.min) return;
    for (std::size_t i = 0; i < count; ++i) {
      const auto usable = static_cast<std::size_t>(rows[i]);
      if (const std::optional<Status> failure = shortage(usable, state.terms)) {
        state.record_failure(first_row + first + i, *failure, usable);
      } else if (verdicts[i] == LaneResult::kDoubtful && has_one_x(first + i)) {
        state.record_failure(first_row + first + i, Status::kDependentTerms, usable);
      } else if (verdicts[i] == LaneResult::kDoubtful) {
        windows_.fit_alone(first_row + first + i);
      }
    }
  }

  const Windows& windows_;
  std::size_t length_;
  std::size_t capacity_;
  std::size_t sums_;
  AlignedBuffer rows_;  // x, y and the two parts of the weights
  std::vector<std::uint8_t> is_usable_;
  bool is_gapless_ = false;
  AlignedBuffer fields_;
  AlignedBuffer columns_;
  AlignedBuffer results_;
  AlignedBuffer ends_;
  FitBatch lanes_;
};

}  // namespace

void roll_power_sums(const Windows& windows, std::size_t first, std::size_t end) {
  PolynomialRoller(windows, end - first).roll(first, end);
}

}  // namespace leastwise::detail
