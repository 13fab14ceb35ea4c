#include "batch/simd_batch.hpp"

#include <algorithm>
#include <cmath>

namespace leastwise::detail {
namespace {

// The results need the most.
constexpr std::size_t kMaxLaneColumns = LaneResult::kColumns + 4 * (kMaxLaneDegree + 1);

}  // namespace

Batch::Batch(const Series& whole, std::span<const std::size_t> starts, FitsState& state)
    : whole_(whole),
      starts_(starts),
      state_(state),
      tiles_(kBatchRows * kBatchSeries, 3),
      space_(kMaxLaneColumns * kBatchSeries, 4),
      by_series_(kBatchRows, kBatchSeries),
      fields_(space_.column(0)),
      lanes_{.degree = state.terms - 1,
             .x_unit = state.spec.units.axis(0).unit,
             .is_sigma = state.spec.weighting == Weighting::kSigma,
             .is_rolling = false,
             .fields = {fields_, nullptr, kBatchSeries},
             .sums = {space_.column(1), space_.column(2), kBatchSeries}} {}

// Lanes past the last series repeat it.
View Batch::column_of(const View& column, std::size_t lane) const {
  const std::size_t index = indices_[std::min(lane, indices_.size() - 1)];
  return starts_.empty() ? column.series(index) : column.slice(starts_[index], length(lane));
}

std::size_t Batch::length(std::size_t lane) const {
  const std::size_t index = indices_[std::min(lane, indices_.size() - 1)];
  return starts_.empty() ? whole_.y.size() : starts_[index + 1] - starts_[index];
}

void Batch::gather(const View& column, bool shifted, std::size_t first, std::size_t rows,
                   double* out) {
  const bool is_regular = starts_.empty() && !shifted && indices_.size() == kBatchSeries;
  if (is_regular) {
    const View own = column_of(column, 0).slice(first, rows);
    const View across = own.across(kBatchSeries);
    if (own.contiguous() != nullptr && across.doubles() != nullptr) {
      kernel().transpose(own.contiguous(), across.step(), kBatchSeries, rows,
                         {out, nullptr, kBatchSeries});
      return;
    }
    if (const double* values = across.contiguous(); values != nullptr && own.doubles() != nullptr) {
      kernel().copy_rows(values, own.step(), rows, out);
      return;
    }
    if (std::abs(across.byte_stride()) < std::abs(own.byte_stride())) {
      for (std::size_t i = 0; i < rows; ++i)
        across.series(i).read(0, kBatchSeries, out + i * kBatchSeries);
      return;
    }
  }
  for (std::size_t lane = 0; lane < kBatchSeries; ++lane) {
    const std::size_t present = std::min(rows, length(lane) - std::min(length(lane), first));
    double* const values = by_series_.column(lane);
    if (present > 0)
      column_of(column, lane)
          .shifted(shifted ? field(FitBatch::kXOrigin, lane) : 0)
          .read(first, present, values);
    std::fill(values + present, values + rows, kNan);
  }
  kernel().transpose(by_series_.column(0), static_cast<std::ptrdiff_t>(by_series_.stride()),
                     kBatchSeries, rows, {out, nullptr, kBatchSeries});
}

SeriesTile Batch::read_tile(std::size_t first, std::size_t rows) {
  const View& x = whole_.x[0];
  const View* const weights = whole_.weights();
  if (!holds_shared_x_) gather(x, may_need_origin(x), first, rows, tiles_.column(0));
  holds_shared_x_ = starts_.empty() && x.is_shared() && x.size() <= kBatchRows;
  gather(whole_.y, false, first, rows, tiles_.column(1));
  if (weights != nullptr) gather(*weights, false, first, rows, tiles_.column(2));
  const std::size_t padded = round_up(rows, 4);
  for (std::size_t k = 0; k < 3; ++k) {
    std::fill(tiles_.column(k) + rows * kBatchSeries, tiles_.column(k) + padded * kBatchSeries,
              kNan);
  }
  return {padded,
          tiles_.column(0),
          tiles_.column(1),
          weights == nullptr ? nullptr : tiles_.column(2),
          0,
          false};
}

void Batch::start() {
  std::fill_n(fields_, FitBatch::kFields * kBatchSeries, 0.0);
  for (const FitBatch::Field least : {FitBatch::kXMin, FitBatch::kYMin, FitBatch::kWMin}) {
    std::fill_n(&field(least, 0), kBatchSeries, kInfinity);
    std::fill_n(&field(least, 0) + kBatchSeries, kBatchSeries, -kInfinity);
  }
}

void Batch::choose_origins() {
  const View& x = whole_.x[0];
  for (std::size_t lane = 0; may_need_origin(x) && lane < kBatchSeries; ++lane) {
    const bool is_known = lane > 0 && starts_.empty() && x.is_shared();
    const double origin = is_known ? field(FitBatch::kXOrigin, 0) : origin_for(column_of(x, lane));
    field(FitBatch::kXOrigin, lane) = std::isnan(origin) ? 0 : origin;
  }
}

void Batch::note_rounding() {
  for (std::size_t lane = 0; may_need_origin(whole_.x[0]) && lane < kBatchSeries; ++lane) {
    const Range range{field(FitBatch::kXMin, lane), field(FitBatch::kXMax, lane)};
    const View own = column_of(whole_.x[0], lane).shifted(field(FitBatch::kXOrigin, lane));
    field(FitBatch::kIsRounded, lane) = own.is_rounded(0, own.size(), range.magnitude()) ? 1 : 0;
  }
}

void Batch::choose_scalings() {
  Range last_range;
  Scaling x{};
  for (std::size_t lane = 0; lane < kBatchSeries; ++lane) {
    const Range range{field(FitBatch::kXMin, lane), field(FitBatch::kXMax, lane)};
    if (range != std::exchange(last_range, range)) x = scaling_for_x(range);
    const Scaling y = scaling_for_y({field(FitBatch::kYMin, lane), field(FitBatch::kYMax, lane)});
    field(FitBatch::kXScale, lane) = x.scale;
    field(FitBatch::kXCentre, lane) = x.centre;
    field(FitBatch::kXMaxAbs, lane) = x.max_abs;
    // The scale of zeros would put every result out of range.
    field(FitBatch::kYScale, lane) = y.max_abs == 0 && y.centre == 0 ? 1 : y.scale;
    field(FitBatch::kYCentre, lane) = y.centre;
    field(FitBatch::kYMaxAbs, lane) = y.max_abs;
    int exponent = 0;  // even, and such that no scaled weight is above one
    if (lanes_.is_sigma) {
      exponent = 2 * (1 - exponent_above(field(FitBatch::kWMin, lane)));
    } else if (whole_.weights() != nullptr) {
      exponent = exponent_above(field(FitBatch::kWMax, lane));
      exponent += std::abs(exponent % 2);
    }
    field(FitBatch::kWScale, lane) = power_of_two(-exponent);
  }
}

// Whether the rules for rows have nothing to say, and the values need no special care.
bool Batch::is_clean(std::size_t lane) const {
  const auto rows = static_cast<std::size_t>(field(FitBatch::kRows, lane));
  if (rows < length(lane) && whole_.options.nan_policy == NanPolicy::kRaise) return false;
  if (!(field(FitBatch::kWMin, lane) > 0x1p-400 && field(FitBatch::kWMax, lane) < 0x1p400))
    return false;
  const double most_y = may_need_origin(whole_.y) ? 0x1p52 : kInfinity;
  return Range{field(FitBatch::kXMin, lane), field(FitBatch::kXMax, lane)}.magnitude() <
             kInfinity &&
         Range{field(FitBatch::kYMin, lane), field(FitBatch::kYMax, lane)}.magnitude() < most_y;
}

std::vector<std::size_t> Batch::fit(std::span<const std::size_t> indices, ParallelFor& runner) {
  indices_ = indices;
  std::size_t longest = 0;
  for (std::size_t lane = 0; lane < indices.size(); ++lane)
    longest = std::max(longest, length(lane));
  start();
  choose_origins();
  SeriesTile tile{};
  for (std::size_t first = 0; first < longest; first += kBatchRows) {
    if (first % (64 * kBatchRows) == kBatchRows) runner.check_cancelled();
    kernel().scan_series(tile = read_tile(first, std::min(kBatchRows, longest - first)), lanes_);
  }
  note_rounding();
  choose_scalings();
  std::size_t gapless = tile.w == nullptr ? longest : 0;
  for (std::size_t lane = 0; lane < kBatchSeries; ++lane) {
    const bool is_whole = field(FitBatch::kRows, lane) == static_cast<double>(length(lane));
    gapless = is_whole ? std::min(gapless, length(lane)) : 0;
  }
  // Series without gaps that share their x also share its powers, which are summed only once.
  const bool shares_powers = starts_.empty() && whole_.x[0].is_shared() && gapless == longest;
  const bool has_powers = std::exchange(holds_shared_powers_, shares_powers) && shares_powers;
  for (double* const part : {lanes_.sums.hi, lanes_.sums.lo}) {
    std::fill(part + (has_powers ? 2 * state_.terms - 1 : 0) * kBatchSeries,
              part + 3 * state_.terms * kBatchSeries, 0.0);
  }
  for (std::size_t first = 0; first < longest; first += kBatchRows) {
    if (first % (64 * kBatchRows) == kBatchRows) runner.check_cancelled();
    if (longest > kBatchRows) tile = read_tile(first, std::min(kBatchRows, longest - first));
    tile.gapless_rows = std::min(kBatchRows, gapless - std::min(gapless, first));
    tile.has_powers = has_powers;
    kernel().add_series_sums(tile, lanes_);
  }
  lanes_.shared_factors = shares_powers ? factors_.column(0) : nullptr;
  lanes_.has_factors = has_powers;
  return solve();
}

std::vector<std::size_t> Batch::fit_lines(std::span<const std::size_t> indices,
                                          std::span<const LineSums> table, double x_centre,
                                          double y_centre) {
  indices_ = indices;
  start();
  const auto sums_of = [&](std::size_t lane) -> const LineSums& {
    return table[indices[std::min(lane, indices.size() - 1)]];
  };
  for (std::size_t lane = 0; lane < kBatchSeries; ++lane) {
    const LineSums& own = sums_of(lane);
    field(FitBatch::kRows, lane) = own.rows;
    field(FitBatch::kXOrigin, lane) = state_.spec.units.axis(0).origin;
    field(FitBatch::kXMin, lane) = own.extremes[0];
    field(FitBatch::kXMax, lane) = -own.extremes[1];
    field(FitBatch::kYMin, lane) = own.extremes[2];
    field(FitBatch::kYMax, lane) = -own.extremes[3];
  }
  choose_scalings();
  for (std::size_t lane = 0; lane < kBatchSeries; ++lane) {
    const LineSums& own = sums_of(lane);
    const auto sum = [&](std::size_t k, double scale) {
      return scaled(DoubleDouble{own.sums.hi[k], own.sums.lo[k]}, scale);
    };
    const double x_scale = field(FitBatch::kXScale, lane);
    const double y_scale = field(FitBatch::kYScale, lane);
    const DoubleDouble x_step = two_sum(x_centre * x_scale, -field(FitBatch::kXCentre, lane));
    const DoubleDouble y_step = two_sum(y_centre * y_scale, -field(FitBatch::kYCentre, lane));
    const DoubleDouble t = sum(0, x_scale) + x_step * own.rows;
    const DoubleDouble y = sum(2, y_scale) + y_step * own.rows;
    const DoubleDouble moved[] = {
        to_dd(own.rows),
        t,
        sum(1, x_scale * x_scale) + x_step * (sum(0, x_scale) + t),
        y,
        sum(3, x_scale * y_scale) + x_step * sum(2, y_scale) + y_step * t,
        scaled(own.y_squares, y_scale * y_scale) + y_step * (sum(2, y_scale) + y)};
    for (std::size_t j = 0; j < std::size(moved); ++j) {
      lanes_.sums.hi[j * kBatchSeries + lane] = moved[j].hi;
      lanes_.sums.lo[j * kBatchSeries + lane] = moved[j].lo;
    }
    const double reach = 1 + 2 * std::max(std::abs(x_step.hi) / field(FitBatch::kXMaxAbs, lane),
                                          std::abs(y_step.hi) / field(FitBatch::kYMaxAbs, lane));
    const bool may_underflow = std::max(x_scale, y_scale) > 0x1p400;
    field(FitBatch::kError, lane) =
        may_underflow ? kInfinity : kDdRoundoff * (4 * own.rows + 64) * own.rows * reach * reach;
  }
  return solve();
}

std::vector<std::size_t> Batch::solve() {
  const std::span indices = indices_;
  const DdMatrixView results{space_.column(3), nullptr, kBatchSeries};
  kernel().solve_lanes(lanes_, 0, indices.size(), results);
  // Any that fail, or are left to a single fit, are recorded again.
  const bool are_adjacent = indices.back() - indices.front() + 1 == indices.size();
  if (are_adjacent) state_.record(indices[0], indices.size(), results, &field(FitBatch::kRows, 0));

  std::vector<std::size_t> refused;
  for (std::size_t lane = 0; lane < indices.size(); ++lane) {
    const auto rows = static_cast<std::size_t>(field(FitBatch::kRows, lane));
    std::optional<Status> failure = shortage(rows, state_.terms);
    if (!failure && state_.terms > 1 &&
        field(FitBatch::kXMin, lane) == field(FitBatch::kXMax, lane))
      failure = Status::kDependentTerms;
    if (!is_clean(lane) || (!failure && results.hi[lane] == 0)) {
      refused.push_back(indices[lane]);
    } else if (failure) {
      state_.record_failure(indices[lane], *failure, rows);
    } else {
      if (!are_adjacent) {
        state_.record(indices[lane], 1, {results.hi + lane, nullptr, results.stride},
                      &field(FitBatch::kRows, lane));
      }
      state_.keep(indices[lane], lanes_, results, lane);
    }
  }
  return refused;
}

}  // namespace leastwise::detail
