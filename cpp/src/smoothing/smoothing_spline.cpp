#include "smoothing/smoothing_spline.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/aligned_buffer.hpp"
#include "leastwise/errors.hpp"
#include "smoothing/sorted_knots.hpp"
#include "smoothing/strength_search.hpp"
#include "summaries/spline_posterior.hpp"
#include "support/format.hpp"

namespace leastwise::detail {
namespace {

// With x and the weights scaled to about one. The spline interpolates long before this.
constexpr double kLeastScaledStrength = 1e-140;
// The greatest error seen against exact arithmetic is a tenth of this share of y's size.
constexpr double kFilterError = 1e-14;

// From where every knot is all but met, to where the spline is all but a line.
Range effective_strengths(const Knots& knots, double total_weight) {
  double least = 1;
  for (std::size_t i = 1; i + 1 < knots.all.size(); ++i) {
    const double before = (knots.all[i].x - knots.all[i - 1].x) * knots.x_scale;
    const double after = (knots.all[i + 1].x - knots.all[i].x) * knots.x_scale;
    const double nearer = std::min(before, after);
    least = std::min(least, knots.all[i].weight * nearer * nearer * (before + after));
  }
  // With many knots, the closest few no longer sway the score.
  const auto count = static_cast<double>(knots.all.size());
  return {std::max(least * std::clamp(1e-10 * count, 1e-7, 1.0), kLeastScaledStrength),
          total_weight * std::max(1e6 / count, 1e2)};
}

double choose_strength(const Knots& knots, const ColumnStats& stats, ParallelFor& runner) {
  const auto score = [&](std::span<const double> strengths, std::span<double> scores) {
    std::vector<double> rates(strengths.size());
    std::ranges::transform(strengths, rates.begin(), [](double strength) { return 1 / strength; });
    // More strengths at once hide more of the filter's latency, but two threads need two tasks.
    const std::size_t width = rates.size() % (2 * kStrengthLanes) == 0 ? kStrengthLanes : kMaxLanes;
    const std::size_t sides = kFilterBlock + knots.all.size() / kFilterBlock + 1;
    runner.run(Partition::of(rates.size(), width, 4 * static_cast<double>(knots.all.size())),
               [&](std::size_t, std::size_t first, std::size_t end) {
                 const AlignedBuffer scratch(sides * width * kPieceValues, 1);
                 for (; first < end; first += width) {
                   runner.check_cancelled();
                   kernel().held_out_of_knots(knots.range(), &rates[first], width,
                                              scratch.column(0), &scores[first]);
                 }
               });
  };
  const Range range = effective_strengths(knots, stats.total_weight);
  return best_strength(range, stats, score).value_or(range.max);
}

SweepSums write_pieces(const PiecewiseBasis& curve, double rate, ParallelFor& runner) {
  constexpr std::size_t kKnotsAtOnce = 65536;
  const KnotRange knots = curve.knots().range();
  const Evidence<DoubleDouble> none{
      to_dd(kNoEvidence.variance), {}, to_dd(kNoEvidence.slope_weight), {}, {}};
  std::array sweeps{Sweep{knots, rate, curve.piece(1), true, 0, none, {}},
                    Sweep{knots, rate, curve.piece(1), false, knots.size - 1, none, {}}};
  const std::array halves{knots.size / 2, knots.size - knots.size / 2};
  for (const bool have_met : {false, true}) {
    runner.run(Partition::of(2, 1, 10 * static_cast<double>(knots.size)),
               [&](std::size_t, std::size_t first, std::size_t end) {
                 for (std::size_t k = first; k < end; ++k) {
                   const std::size_t count = halves[have_met ? 1 - k : k];
                   for (std::size_t done = 0; done < count; done += kKnotsAtOnce) {
                     runner.check_cancelled();
                     kernel().sweep_knots(sweeps[k], std::min(kKnotsAtOnce, count - done),
                                          have_met);
                   }
                 }
               });
  }
  // The spline is natural, and straight beyond its ends.
  curve.piece(1)[2] = curve.piece(knots.size)[2] = curve.piece(knots.size)[3] = 0;
  std::fill_n(std::copy_n(curve.piece(1), 2, curve.piece(0)), kPieceValues - 2, 0.0);
  return {sweeps[0].sums.squares + sweeps[1].sums.squares,
          sweeps[0].sums.leverages + sweeps[1].sums.leverages};
}

}  // namespace

Solved fit_smoothing_spline(const Rows& rows, const ColumnStats& stats, std::size_t input,
                            std::optional<double> lam, ParallelFor& runner) {
  if (rows.relay != nullptr)
    throw InputError("the exact smoothing spline needs all the rows in memory; give it knots");
  if (stats.rows > kMaxSmoothingRows)
    throw InputError(text(stats.rows, " rows are above the limit of ", kMaxSmoothingRows,
                          " for the exact smoothing spline; give it knots"));
  if (const Range range = stats.box[input]; !std::isfinite(range.max - range.min))
    throw InputError(text("x spans too much for a smooth: from ", range.min, " to ", range.max));
  const SortedKnots merged(rows, input, stats, lam ? 3 : 4, runner);
  const Knots& knots = *merged.knots;
  const double unit = rows.axis(input).unit;
  const int exponent = 3 * std::ilogb(knots.x_scale) - stats.w_exponent;
  const double strength =
      lam ? std::max(times_power_of_two(*lam, exponent) * unit * unit * unit, kLeastScaledStrength)
          : choose_strength(knots, stats, runner);
  const auto curve = std::make_shared<PiecewiseBasis>(merged.knots, 3, kPieceValues);
  const SweepSums sums = write_pieces(*curve, 1 / strength, runner);

  Solution solution(stats, curve);
  const double edf = std::clamp(sums.leverages.hi, 2.0, static_cast<double>(knots.all.size()));
  solution.smoothing = std::make_shared<const Smoothing>(
      Smoothing{.lam = {lam.value_or(times_power_of_two(strength / unit / unit / unit, -exponent))},
                .edf = {edf},
                .means = {},
                .posterior = std::make_shared<const SplinePosterior>(merged.knots, 1 / strength)});
  solution.spared_dof = 2 - edf;
  solution.spans_constant = true;
  solution.y_offset = 0;
  solution.coef = {to_dd(stats.y_centre), to_dd(1)};
  solution.term_rms = {1, 1};
  solution.inverse_r = InverseR(2, false);
  const double mean = stats.y_mean - stats.y_centre;
  solution.curve_error =
      kFilterError * std::sqrt(stats.centered_tss.value.hi + mean * mean * stats.total_weight);
  solution.output_rounding = kRoundoff * std::sqrt(stats.y_squares.hi);
  const DoubleDouble rss = sums.squares + merged.squares_within;
  solution.rss = {rss, 4 * kRoundoff * rss.hi};
  solution.method = Method::kFilter;
  UserCoefficients coefficients = user_coefficients(solution);
  return {std::move(solution), std::move(coefficients)};
}

}  // namespace leastwise::detail
