#include "solve/row_residuals.hpp"

#include <algorithm>
#include <cmath>

#include "bases/design_tiles.hpp"

namespace leastwise::detail {
namespace {

// Rounding in Aᵀ·W·r reaches the coefficients times the square of the condition, so that past this
// one double-double is no longer enough.
constexpr double kTriplePrecisionCondition = 1e5;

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

}  // namespace

Residuals RowResiduals::at(const Solution& solution) const {
  const Basis& basis = *solution.basis;
  const GradientReducer sums =
      reduce_tiles(rows_, runner_, basis, TilePlan::precise(basis, solution.w_exponent),
                   [&](std::size_t capacity) { return GradientReducer(solution, capacity); });
  Residuals found{.gradient = std::vector<DoubleDouble>(solution.terms()),
                  .squares = total(sums.sums.squares),
                  .rounding = sums.sums.rounding,
                  .misfit = sums.sums.misfit};
  std::ranges::transform(sums.gradient, found.gradient.begin(), total);
  const double norm = std::sqrt(found.squares.hi);
  const double noise = solution.residual_noise(norm);
  // A gradient in triple precision adds next to no rounding to that of the terms.
  const bool is_exact = solution.condition > kTriplePrecisionCondition && basis.is_exact();
  found.floor = noise + (is_exact ? 0x1p-104 : 0x1p-98) * solution.condition * norm;
  found.squares_error = 2 * (noise + found.floor) * norm;
  return found;
}

}  // namespace leastwise::detail
