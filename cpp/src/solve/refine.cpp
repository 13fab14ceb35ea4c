// Iterative refinement by the corrected seminormal equations (Björck, 1987). Each pass computes
// r = y − A·coef and g = Aᵀ·W·r in double-double, and adds R⁻¹·R⁻ᵀ·g to the coefficients.
//
// The length of s = R⁻ᵀ·g is the error of the curve before the step. The step shrinks that error by
// the factor `orthogonality_loss`, down to a floor set by the rounding of r and g.
#include "solve/refine.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "bases/design_tiles.hpp"

namespace leastwise::detail {
namespace {

constexpr int kMaxPasses = 12;
// Rounding in g reaches the coefficients times the square of the condition, so that past this one
// double-double is no longer enough.
constexpr double kTriplePrecisionCondition = 1e5;
// Residuals this far below y cannot come from rounded data.
constexpr double kExactMisfit = 0x1p-70;

TripleWord<double> lane_of(const LaneSum& lanes, std::size_t lane) {
  return {lanes.hi[lane], lanes.mid[lane], lanes.lo[lane]};
}

DoubleDouble total(const LaneSum& lanes) {
  TripleWord<double> sum{};
  for (std::size_t lane = 0; lane < kMaxLanes; ++lane) add_to(sum, lane_of(lanes, lane));
  return two_sum(sum.hi, sum.mid) + to_dd(sum.lo);
}

void add_lanes(LaneSum& lanes, const LaneSum& other) {
  for (std::size_t lane = 0; lane < kMaxLanes; ++lane) {
    TripleWord<double> sum = lane_of(lanes, lane);
    add_to(sum, lane_of(other, lane));
    lanes.hi[lane] = sum.hi;
    lanes.mid[lane] = sum.mid;
    lanes.lo[lane] = sum.lo;
  }
}

class GradientReducer final : public TileReducer {
 public:
  GradientReducer(const Solution& solution, std::size_t capacity)
      : gradient(solution.terms()), solution_(solution), residuals_(capacity, 2) {}

  void add(const Tile& tile) override {
    const ScaledColumn target = solution_.target(tile.y);
    kernel().residuals(tile.design, solution_.coef.data(), target, residuals_.dd_at(0));
    kernel().add_gradient(tile.design, target, tile.weights, residuals_.dd_at(0),
                          solution_.condition > kTriplePrecisionCondition, gradient.data(), sums);
  }

  void merge(const GradientReducer& other) {
    for (std::size_t j = 0; j < gradient.size(); ++j) add_lanes(gradient[j], other.gradient[j]);
    add_lanes(sums.squares, other.sums.squares);
    sums.rounding += other.sums.rounding;
    sums.misfit = std::max(sums.misfit, other.sums.misfit);
  }

  void serialize(Archive& archive) {
    const auto transfer = [&](LaneSum& sum) {
      archive(std::span(sum.hi), std::span(sum.mid), std::span(sum.lo));
    };
    std::ranges::for_each(gradient, transfer);
    transfer(sums.squares);
    archive(sums.rounding, sums.misfit);
  }

  std::vector<LaneSum> gradient;
  ResidualSums sums{};

 private:
  const Solution& solution_;
  AlignedBuffer residuals_;
};

// Adds these amounts of the orthonormal terms to the fit.
void add_effects(Solution& solution, const std::vector<double>& effects) {
  const std::vector<double> change = solution.inverse_r.times(effects);
  for (std::size_t j = 0; j < change.size(); ++j)
    solution.coef[j] = solution.coef[j] + to_dd(change[j]);
}

struct Step {
  double length;
  DoubleDouble gain;  // by which the sum of squared residuals fell
};

Step take_step(Solution& solution, const std::vector<LaneSum>& lanes, RefinementTerm* extra) {
  std::vector<DoubleDouble> sums(lanes.size());
  std::ranges::transform(lanes, sums.begin(), total);
  if (extra != nullptr) extra->adjust(solution.coef, sums);
  std::vector<double> gradient(lanes.size());
  std::ranges::transform(sums, gradient.begin(), &DoubleDouble::hi);
  const std::vector<double> effects = solution.inverse_r.transposed_times(gradient);
  const double squares =
      std::transform_reduce(effects.begin(), effects.end(), effects.begin(), 0.0);
  Step step{std::sqrt(squares), to_dd(squares)};
  if (extra != nullptr) step.gain = step.gain - extra->penalty(solution.coef);
  add_effects(solution, effects);
  if (extra == nullptr) return step;
  extra->enforce(solution.coef);
  return {step.length, step.gain + extra->penalty(solution.coef)};
}

// Exact data leaves nothing but rounding in the terms that it does not need. Far from the origin
// that rounding would spread into every one of the user's coefficients. Only for full polynomials
// is a fit this close surely exact: other bases can approximate simple data to any number of
// digits.
void drop_unneeded_terms(Solution& solution) {
  const std::vector<double> effects = solution.inverse_r.effects(solution.coef);
  std::vector<double> removal(effects.size());
  for (std::size_t j = effects.size(); j-- > 0;) {
    if (std::abs(effects[j]) > solution.curve_error) break;
    removal[j] = -effects[j];
    ++solution.zeroed_terms;
  }
  add_effects(solution, removal);
  std::ranges::fill(std::span(solution.coef).subspan(solution.live_terms()), DoubleDouble{});
}

bool is_settled(const Solution& solution, const UserCoefficients& coefficients) {
  return coefficients.are_accurate && is_accurate(solution);
}

// One dominant weight inflates the bound on the output's rounding, until a pass measures it.
bool rounding_in_doubt(const Rows& rows, const Solution& solution) {
  return rows.weights != nullptr && solution.output_rounding > 0x1p-44 * solution.signal_norm();
}

}  // namespace

double residual_noise(const Solution& solution, double residual_norm) {
  const auto roundings = static_cast<double>(12 + 4 * solution.basis->layout().local_terms);
  return kDdRoundoff * roundings * (residual_norm + solution.term_sizes());
}

bool is_accurate(const Solution& solution) {
  return solution.curve_error <= 0x1p-55 * solution.signal_norm() &&
         (solution.dof() == 0 || solution.rss.is_accurate());
}

bool needs_no_pass(const Rows& rows, const Solution& solution,
                   const UserCoefficients& coefficients) {
  return is_settled(solution, coefficients) && !rounding_in_doubt(rows, solution);
}

UserCoefficients refine(const Rows& rows, Solution& solution, ParallelFor& runner,
                        RefinementTerm* extra) {
  UserCoefficients coefficients;
  if (solution.method == Method::kSums) {
    coefficients = user_coefficients(solution);
    if (needs_no_pass(rows, solution, coefficients)) return coefficients;
    if (solution.curve_error == kInfinity) return coefficients;
  }

  const TilePlan plan = TilePlan::precise(*solution.basis, solution.w_exponent);
  double contraction = solution.orthogonality_loss + 4 * kRoundoff * solution.condition;
  double last_step = kInfinity;
  for (int pass = 1;; ++pass) {
    const GradientReducer found =
        reduce_tiles(rows, runner, *solution.basis, plan,
                     [&](std::size_t capacity) { return GradientReducer(solution, capacity); });
    const auto [step, gain] = take_step(solution, found.gradient, extra);
    const DoubleDouble squares = total(found.sums.squares);
    const double residual_norm = std::sqrt(squares.hi);
    const double noise = residual_noise(solution, residual_norm) +
                         (extra == nullptr ? 0 : extra->noise(solution, residual_norm));
    const double penalty = extra == nullptr ? 0 : extra->penalty(solution.coef).hi;
    // A fine gradient adds next to no rounding to that of the terms.
    const bool is_exact =
        solution.condition > kTriplePrecisionCondition && solution.basis->is_exact();
    const double gradient_noise = is_exact ? 0x1p-104 : 0x1p-98;
    const double floor = noise + gradient_noise * solution.condition * residual_norm;
    if (step > 4 * floor) contraction = std::max(contraction, step / last_step);
    const double remainder = contraction < 0.5 ? 2 * contraction * step : kInfinity;

    solution.curve_error = remainder + floor;
    const DoubleDouble rss = squares - gain;
    solution.rss = {rss.hi > 0 && (solution.dof() > 0 || penalty > 0) ? rss : DoubleDouble{},
                    remainder * (step + 2 * std::min(std::sqrt(penalty), residual_norm)) +
                        2 * (noise + floor) * residual_norm};
    solution.output_rounding =
        std::min(kRoundoff * std::sqrt(std::max(solution.y_squares.hi, squares.hi)),
                 std::sqrt(found.sums.rounding) + step);
    const bool worth_another = remainder > floor / 1024 && step < last_step / 2;
    const bool finished = !worth_another || pass == kMaxPasses;
    if (finished && found.sums.misfit <= kExactMisfit && remainder < kInfinity) {
      solution.fits_exactly = true;
      if (solution.rss.value.hi <= solution.rss.error) solution.rss.value = {};
      if (solution.basis->is_full_polynomial() && extra == nullptr) drop_unneeded_terms(solution);
    }
    coefficients = user_coefficients(solution);
    const bool measured = step * step <= found.sums.rounding || !rounding_in_doubt(rows, solution);
    if (finished || (measured && is_settled(solution, coefficients))) return coefficients;
    last_step = step;
  }
}

}  // namespace leastwise::detail
