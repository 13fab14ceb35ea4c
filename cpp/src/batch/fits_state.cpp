#include "batch/fits_state.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "leastwise/inference.hpp"
#include "model/smooths.hpp"
#include "model/terms.hpp"
#include "solve/from_power_sums.hpp"

namespace leastwise::detail {

FitsState::FitsState(FitSpec shared, Purpose for_purpose, std::size_t count, bool of_windows,
                     std::optional<bool> has_lanes)
    : spec(std::move(shared)),
      purpose(for_purpose),
      terms(as_exact_smooth(spec.model) ? 0 : spec.model.terms(spec.inputs)),
      is_rolling(of_windows),
      lane_polynomial(has_lanes.value_or(reads_in_lanes(spec) && for_lanes(job()) != nullptr) &&
                              terms <= kMaxLaneDegree + 1
                          ? as_univariate_polynomial(spec.model, spec.inputs)
                          : nullptr),
      status(count),
      n(count),
      figures_(purpose == Purpose::kFit ? 0 : count),
      storage_(count * (2 * terms + 2 +
                        (is_rolling                   ? 2
                         : lane_polynomial != nullptr ? record_size()
                                                      : 0))) {
  sums_ = storage_;
  const auto take = [&](std::size_t size) {
    return std::exchange(sums_, sums_.subspan(size)).first(size);
  };
  coef = take(count * terms);
  errors = take(count * terms);
  rss = take(count);
  r2 = take(count);
  values = take(is_rolling ? count : 0);
  slopes = take(is_rolling ? count : 0);
}

void FitsState::record(std::size_t index, const Fit& fit) {
  status[index] = Status::kOk;
  n[index] = static_cast<std::int64_t>(fit.n());
  if (terms > 0) {
    std::ranges::copy(fit.coef(), &coef[index * terms]);
    std::ranges::copy(fit.standard_errors(), &errors[index * terms]);
  }
  rss[index] = fit.rss();
  r2[index] = fit.r2();
  if (!figures_.empty()) figures_[index] = {fit.residual_dof(), noise_dof(fit), fit.residual_sd()};
  if (fit.is_doubtful()) ++doubtful;
}

void FitsState::record_failure(std::size_t index, Status why, std::size_t rows) {
  status[index] = why;
  n[index] = static_cast<std::int64_t>(rows);
  std::ranges::fill(coef.subspan(index * terms, terms), kNan);
  std::ranges::fill(errors.subspan(index * terms, terms), kNan);
  rss[index] = r2[index] = kNan;
  if (!values.empty()) values[index] = slopes[index] = kNan;
}

void FitsState::record(std::size_t first, std::size_t count, const DdMatrixView& results,
                       const double* rows) {
  const auto found = [&](std::size_t column) { return results.hi + column * results.stride; };
  // Each coefficient's column is followed by that of its standard error.
  const auto interleave = [&](std::size_t column, double* __restrict out, auto width) {
    const double* const source = found(column);
    for (std::size_t i = 0, step = 2 * results.stride; i < count; ++i) {
      for (std::size_t j = 0; j < width; ++j) out[i * width + j] = source[j * step + i];
    }
  };
  std::fill_n(&status[first], count, Status::kOk);
  std::transform(rows, rows + count, &n[first],
                 [](double number) { return static_cast<std::int64_t>(number); });
  for (std::size_t k = 0; k < 2; ++k) {
    double* const out = &(k == 0 ? coef : errors)[first * terms];
    terms == 2 ? interleave(LaneResult::kColumns + k, out, std::integral_constant<std::size_t, 2>())
               : interleave(LaneResult::kColumns + k, out, terms);
  }
  std::copy_n(found(LaneResult::kRss), count, &rss[first]);
  std::copy_n(found(LaneResult::kR2), count, &r2[first]);
  if (values.empty()) return;
  std::copy_n(found(LaneResult::kValue), count, &values[first]);
  std::copy_n(found(LaneResult::kSlope), count, &slopes[first]);
}

void FitsState::share(const FitSpec& of, const Solution& design) {
  shared_.emplace(Shared{of, design, standard_errors(design, {1, 0}),
                         LargeArray<DoubleDouble>(status.size() * (terms + 5)),
                         std::vector<std::uint8_t>(status.size())});
}

void FitsState::record(std::size_t index, const Solution& solution,
                       std::span<const double> user_coef) {
  status[index] = Status::kOk;
  shared_->has_fit[index] = 1;
  n[index] = static_cast<std::int64_t>(solution.rows);
  std::ranges::copy(user_coef, &coef[index * terms]);
  const auto [value, exponent] = plain_deviation(solution, spec.weighting);
  const double deviation = times_power_of_two(value, exponent);
  for (std::size_t j = 0; j < terms; ++j)
    errors[index * terms + j] = shared_->unit_errors[j] * deviation;
  rss[index] = solution.rss_in_units();
  r2[index] = solution.r2();
  DoubleDouble* const figures =
      std::ranges::copy(solution.coef, &shared_->kept[index * (terms + 5)]).out;
  std::ranges::copy(std::array{solution.y_squares, solution.centered_tss.value, solution.rss.value,
                               DoubleDouble{solution.centered_tss.error, solution.rss.error},
                               DoubleDouble{solution.curve_error, solution.output_rounding}},
                    figures);
}

Solution FitsState::solution_from_shared(std::size_t index) const {
  Solution solution = shared_->design;
  const DoubleDouble* const kept = &shared_->kept[index * (terms + 5)];
  std::copy_n(kept, terms, solution.coef.begin());
  const DoubleDouble* const figures = kept + terms;
  solution.y_squares = figures[0];
  solution.centered_tss = {figures[1], figures[3].hi};
  solution.rss = {figures[2], figures[3].lo};
  solution.curve_error = figures[4].hi;
  solution.output_rounding = figures[4].lo;
  return solution;
}

void FitsState::keep(std::size_t index, const Fit& fit) {
  const std::scoped_lock lock(fits_mutex_);
  fits_.emplace(index, fit);
}

void FitsState::keep(std::size_t index, const FitBatch& lanes, const DdMatrixView& results,
                     std::size_t lane) {
  double* next = &sums_[index * record_size()];
  for (std::size_t k = 0; k < kKeptFields; ++k)
    *next++ = lanes.fields.hi[k * lanes.fields.stride + lane];
  for (std::size_t j = 0; j < 3 * terms; ++j) {
    *next++ = lanes.sums.hi[j * lanes.sums.stride + lane];
    *next++ = lanes.sums.lo[j * lanes.sums.stride + lane];
  }
  for (std::size_t k = 2 * terms; k < 4 * terms; ++k)
    *next++ = results.hi[(LaneResult::kColumns + k) * results.stride + lane];
}

Solution FitsState::solution_from_lanes(std::size_t index, FitSpec& own) const {
  const double* const kept = &sums_[index * record_size()];
  std::array<DoubleDouble, 3 * kMaxLaneDegree + 3> sums{};
  for (std::size_t j = 0; j < 3 * terms; ++j)
    sums[j] = {kept[kKeptFields + 2 * j], kept[kKeptFields + 2 * j + 1]};
  if (!own.units.x.empty() || kept[FitBatch::kXOrigin] != 0) {
    own.units.x.resize(1);
    own.units.x[0].origin = kept[FitBatch::kXOrigin];
  }
  own.units.y.origin = 0;
  Solution solution = as_gram({static_cast<std::size_t>(kept[FitBatch::kRows]),
                               {kept[FitBatch::kXMin], kept[FitBatch::kXMax]},
                               {kept[FitBatch::kYMin], kept[FitBatch::kYMax]},
                               1 - exponent_above(kept[FitBatch::kWScale]),
                               std::span(sums).first(3 * terms),
                               kept[FitBatch::kError]},
                              *lane_polynomial, own.units.axis(0))
                          .solve();
  if (own.weighting == Weighting::kNone) solution.least_weight = solution.mean_weight();
  solution.x_is_rounded = kept[FitBatch::kIsRounded] != 0;
  const std::size_t given =
      group_starts.empty() ? series_length : group_starts[index + 1] - group_starts[index];
  const auto zero_weights = static_cast<std::size_t>(kept[FitBatch::kZeroWeights]);
  solution.omitted = {.missing = given - solution.rows - zero_weights, .zero_weight = zero_weights};
  return solution;
}

Fit FitsState::fit_at(std::size_t index) const {
  if (const auto found = fits_.find(index); found != fits_.end()) return found->second;
  FitSpec own = is_shared(index) ? shared_->spec : spec;
  Solution solution =
      is_shared(index) ? solution_from_shared(index) : solution_from_lanes(index, own);
  UserCoefficients coefficients = user_coefficients(solution);
  std::copy_n(&coef[index * terms], terms, coefficients.values.begin());
  Solved solved = conclude(own.model, std::move(solution), std::move(coefficients));
  return Fit(std::make_shared<const FitState>(std::move(own), std::move(solved)));
}

double FitsState::y_spread_at(std::size_t index) const {
  if (const auto found = fits_.find(index); found != fits_.end()) {
    const Solution& own = found->second.state().solution;
    return times_power_of_two(std::sqrt(own.centered_tss.value.hi / own.total_weight),
                              own.y_exponent);
  }
  if (is_shared(index)) {
    const DoubleDouble centered_tss = shared_->kept[index * (terms + 5) + terms + 1];
    return std::sqrt(centered_tss.hi / shared_->design.total_weight);
  }
  const double* const kept = &sums_[index * record_size()];
  return kept[FitBatch::kYMax] / 4 - kept[FitBatch::kYMin] / 4;
}

std::optional<FitsState::CompactFit> FitsState::compact_at(std::size_t index,
                                                           std::span<DoubleDouble> space) const {
  if (fits_.contains(index)) return std::nullopt;
  if (is_shared(index)) {
    const Solution& design = shared_->design;
    return CompactFit{
        design.basis.get(), {}, 0, 1, {&shared_->kept[index * (terms + 5)], terms}, {}};
  }
  const double* const kept = &sums_[index * record_size()];
  const double* const parts = kept + kKeptFields + 6 * terms;
  for (std::size_t j = 0; j < terms; ++j) space[j] = {parts[2 * j], parts[2 * j + 1]};
  return CompactFit{nullptr,
                    {kept[FitBatch::kXMin], kept[FitBatch::kXMax]},
                    kept[FitBatch::kXOrigin],
                    1 / scaling_for_y({kept[FitBatch::kYMin], kept[FitBatch::kYMax]}).scale,
                    space,
                    {kept + kKeptFields, 4 * terms - 2},
                    kept[FitBatch::kLeverage] >= kDoubtfulLeverage};
}

}  // namespace leastwise::detail
