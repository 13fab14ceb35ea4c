// Iterative refinement by the corrected seminormal equations (Björck, 1987). Each pass computes
// r = y − A·coef and g = Aᵀ·W·r in double-double, and adds R⁻¹·R⁻ᵀ·g to the coefficients.
//
// The length of s = R⁻ᵀ·g is the error of the curve before the step. The step shrinks that error by
// the factor `distortion`, down to a floor set by the rounding of r and g.
#include "refine.hpp"

#include <algorithm>
#include <cmath>

#include "design_buffer.hpp"
#include "reduce.hpp"

namespace leastwise::detail {
namespace {

constexpr int kMaxPasses = 12;
// Residuals this far below y cannot come from rounded data.
constexpr double kExactMisfit = 0x1p-70;

Pair total(const LaneSum& lanes) {
  Pair sum{};
  for (std::size_t lane = 0; lane < kMaxLanes; ++lane) {
    sum = loose_sum(sum, Pair{lanes.hi[lane], lanes.lo[lane]});
  }
  return normalized(sum);
}

void add_lanes(LaneSum& sum, const LaneSum& other) {
  for (std::size_t lane = 0; lane < kMaxLanes; ++lane) {
    const Pair value = Pair{sum.hi[lane], sum.lo[lane]} + Pair{other.hi[lane], other.lo[lane]};
    sum.hi[lane] = value.hi;
    sum.lo[lane] = value.lo;
  }
}

class GradientReducer {
 public:
  GradientReducer(const Solution& solution, std::size_t capacity)
      : gradient(solution.terms()),
        solution_(solution),
        design_(*solution.basis, capacity, true),
        residuals_(capacity, 2) {}

  void add(const Block& block) {
    const Design design = design_.fill(block);
    const Target target{block.y.values, power_of_two(-solution_.y_exponent), solution_.y_offset};
    kernel().residuals(design, solution_.coef.data(), target, residuals_.pair_at(0));
    kernel().add_gradient(design, target, block.weights_in(solution_.w_exponent),
                          residuals_.pair_at(0), gradient.data(), sums);
  }

  void merge(const GradientReducer& other) {
    for (std::size_t j = 0; j < gradient.size(); ++j) add_lanes(gradient[j], other.gradient[j]);
    add_lanes(sums.squares, other.sums.squares);
    sums.rounding += other.sums.rounding;
    sums.misfit = std::max(sums.misfit, other.sums.misfit);
  }

  std::vector<LaneSum> gradient;
  ResidualSums sums{};

 private:
  const Solution& solution_;
  DesignBuffer design_;
  Scratch residuals_;
};

// Adds `amount` of orthonormal term j to the fit.
void add_effect(Solution& solution, std::size_t j, double amount) {
  const double* const row = solution.orthonormal.row(j);
  for (std::size_t i = 0; i <= j; ++i) solution.coef[i] = solution.coef[i] + pair(row[i] * amount);
}

// Returns the length of the step.
double take_step(Solution& solution, const std::vector<LaneSum>& lanes) {
  const std::size_t terms = solution.terms();
  std::vector<double> gradient(terms);
  std::vector<double> change(terms);
  double squared_length = 0;
  for (std::size_t j = 0; j < terms; ++j) {
    gradient[j] = total(lanes[j]).hi;
    const double* const row = solution.orthonormal.row(j);
    double effect = 0;
    for (std::size_t i = 0; i <= j; ++i) effect += row[i] * gradient[i];
    for (std::size_t i = 0; i <= j; ++i) change[i] += row[i] * effect;
    squared_length += effect * effect;
  }
  for (std::size_t j = 0; j < terms; ++j) solution.coef[j] = solution.coef[j] + pair(change[j]);
  return std::sqrt(squared_length);
}

// The rounding in one pass's residuals, as a norm.
double residual_noise(const Solution& solution, double residual_norm) {
  double size = residual_norm;
  for (std::size_t j = 0; j < solution.terms(); ++j) {
    size += std::abs(solution.coef[j].hi) * solution.column_norms[j];
  }
  return kPairRoundoff * static_cast<double>(12 + 4 * solution.terms()) * size;
}

// Exact data leaves nothing but rounding in the terms that it does not need. Far from the origin
// that rounding would spread into every one of the user's coefficients. Only for full polynomials
// is a fit this close surely exact: other bases can approximate simple data to any number of
// digits.
void drop_unneeded_terms(Solution& solution) {
  const std::vector<double> effects = solution.orthonormal.effects(solution.coef);
  for (std::size_t j = solution.terms(); j-- > 0;) {
    if (std::abs(effects[j]) > solution.curve_error) break;
    add_effect(solution, j, -effects[j]);
    solution.coef[j] = {};
    ++solution.zeroed_terms;
  }
}

bool is_settled(const Solution& solution, const UserCoefficients& coefficients) {
  return coefficients.are_settled() && solution.curve_error <= 0x1p-55 * signal_norm(solution) &&
         (solution.dof() == 0 || is_resolved(solution.rss));
}

}  // namespace

UserCoefficients refine(const Rows& rows, Solution& solution, TaskRunner& runner) {
  // One dominant weight inflates the bound on the output's rounding, until a pass measures it.
  const auto rounding_in_doubt = [&] {
    return rows.weights != nullptr && solution.output_rounding > 0x1p-44 * signal_norm(solution);
  };
  UserCoefficients coefficients;
  if (solution.method == Method::kSums) {
    coefficients = user_coefficients(solution);
    if (is_settled(solution, coefficients) && !rounding_in_doubt()) return coefficients;
    if (solution.curve_error == kInfinity) return coefficients;
  }

  const auto terms = static_cast<double>(solution.terms());
  const Pace pace{DesignBuffer::cached_rows(solution.terms()), 0.8 + 0.3 * terms};
  double contraction = solution.distortion + 4 * kRoundoff * solution.condition;
  double last_step = kInfinity;
  for (int pass = 1;; ++pass) {
    const GradientReducer found = reduce(rows, runner, pace, [&] {
      return GradientReducer(solution, std::min(pace.block_rows, rows.size()));
    });
    const double step = take_step(solution, found.gradient);
    const Pair squares = total(found.sums.squares);
    const double residual_norm = std::sqrt(squares.hi);
    const double noise = residual_noise(solution, residual_norm);
    const double floor = noise + 0x1p-98 * solution.condition * residual_norm;
    if (step > 4 * floor) contraction = std::max(contraction, step / last_step);
    const double remainder = contraction < 0.5 ? 2 * contraction * step : kInfinity;

    solution.curve_error = remainder + floor;
    const Pair rss = squares - pair(step * step);
    solution.rss = {rss.hi > 0 && solution.dof() > 0 ? rss : Pair{},
                    remainder * step + 2 * (noise + floor) * residual_norm};
    solution.output_rounding = std::min(kRoundoff * std::sqrt(solution.y_squares.hi),
                                        std::sqrt(found.sums.rounding) + step);
    const bool worth_another = remainder > floor / 1024 && step < last_step / 2;
    const bool finished = !worth_another || pass == kMaxPasses;
    if (finished && found.sums.misfit <= kExactMisfit && remainder < kInfinity) {
      solution.fits_exactly = true;
      if (solution.rss.value.hi <= solution.rss.error) solution.rss.value = {};
      if (solution.basis->is_full_polynomial()) drop_unneeded_terms(solution);
    }
    coefficients = user_coefficients(solution);
    const bool measured = step * step <= found.sums.rounding || !rounding_in_doubt();
    if (finished || (measured && is_settled(solution, coefficients))) return coefficients;
    last_step = step;
  }
}

}  // namespace leastwise::detail
