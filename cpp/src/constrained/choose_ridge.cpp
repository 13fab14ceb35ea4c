// In directions that make both the sum of squares and the penalty diagonal, a change of strength
// only rescales each direction. So one pass gives r / (1 − h) for many strengths at once.
#include "constrained/choose_ridge.hpp"

#include <algorithm>
#include <cmath>

#include "bases/design_tiles.hpp"
#include "leastwise/errors.hpp"

namespace leastwise::detail {
namespace {

// The fit at one strength, and the directions in which others differ from it.
struct RidgeAxes {
  RidgeAxes(const ConstrainedQr& constrained, double strength)
      : ridge(strength),
        base(constrained.solution_f64(ridge)),
        directions(round_up(base.terms(), 2), base.terms()),
        shares(base.terms(), 2),
        gradients(base.terms()) {
    const std::size_t terms = base.terms();
    Matrix z(terms, terms);
    Matrix root = constrained.penalty().root();
    for (std::size_t j = 0; j < terms; ++j) {
      for (std::size_t i = 0; i <= j; ++i) z(i, j) = base.inverse_r.at(j, i).hi;
      for (double& entry : root.column(j)) entry *= std::sqrt(ridge);
    }
    kernel().diagonalize(terms, constrained.triangle().data(), root.data(), z.data(),
                         shares.data());
    std::vector<double> penalty_gradient(terms);
    std::ranges::transform(constrained.penalty().gradient(base.coef), penalty_gradient.begin(),
                           rounded);
    for (std::size_t k = 0; k < terms; ++k) {
      if (!is_allowed(k)) continue;
      for (std::size_t j = 0; j < terms; ++j) directions(k, j) = z(j, k);
      gradients[k] = dot_product(z.column(k), penalty_gradient);
    }
  }

  // By the equations.
  [[nodiscard]] bool is_allowed(std::size_t k) const { return shares(k, 0) + shares(k, 1) >= 0.5; }

  // Much weaker fits would be small differences from this one.
  [[nodiscard]] bool serves(double other) const { return other > ridge / 10; }

  double ridge;
  Solution base;
  Matrix directions;  // one in each row
  Matrix shares;      // of each direction, in the sum of squares and in the penalty
  std::vector<double> gradients;
};

// The fits at several strengths, as changes to that one.
struct RidgePath {
  RidgePath(const RidgeAxes& of, std::span<const double> ridges)
      : axes(of),
        effects(axes.directions.rows(), ridges.size()),
        gains(axes.directions.rows(), ridges.size()) {
    for (std::size_t k = 0; k < axes.base.terms(); ++k) {
      for (std::size_t at = 0; axes.is_allowed(k) && at < ridges.size(); ++at) {
        gains(k, at) = 1 / (axes.shares(k, 0) + axes.shares(k, 1) * ridges[at] / axes.ridge);
        effects(k, at) = (ridges[at] - axes.ridge) * axes.gradients[k] * gains(k, at);
      }
    }
  }

  const RidgeAxes& axes;
  Matrix effects;  // on the residuals, for each strength
  Matrix gains;    // of the leverage
};

class RidgeErrors final : public TileReducer {
 public:
  RidgeErrors(const RidgePath& path, std::size_t capacity)
      : sums(kMaxLanes, path.gains.columns()),
        path_(path),
        residuals_(capacity, 1),
        scratch_(2 * path.gains.rows() * kRowPadding, 1) {}

  void add(const Tile& tile) override {
    kernel().residuals(tile.design, path_.axes.base.coef.data(), path_.axes.base.target(tile.y),
                       {residuals_.column(0), nullptr, 0});
    kernel().add_ridge_errors({.design = tile.design,
                               .weights = tile.weights,
                               .residuals = residuals_.column(0),
                               .size = path_.gains.rows(),
                               .ridges = path_.gains.columns(),
                               .directions = path_.axes.directions.data(),
                               .effects = path_.effects.data(),
                               .gains = path_.gains.data(),
                               .scratch = scratch_.column(0),
                               .squared_errors = sums.data()});
  }

  void merge(const RidgeErrors& other) {
    for (std::size_t at = 0; at < sums.columns(); ++at)
      add_multiple(sums.column(at), 1, other.sums.column(at));
  }

  void serialize(Archive& archive) { archive(std::span(sums.data(), kMaxLanes * sums.columns())); }

  Matrix sums;

 private:
  const RidgePath& path_;
  AlignedBuffer residuals_;
  AlignedBuffer scratch_;
};

struct BestRidge {
  double ridge;
  bool is_at_end;  // of those that were tried
  bool is_final;   // a finer search could gain nothing
};

// Scores so many strengths, `ratio` apart, to each side of the middle one. Between the best and its
// neighbours a parabola finds the least.
BestRidge best_ridge_about(double middle, double ratio, int steps, const RidgeAxes& axes,
                           const Rows& rows, ParallelFor& runner) {
  std::vector<double> ridges;
  for (int step = -steps; step <= steps; ++step) ridges.push_back(middle * std::pow(ratio, step));
  const RidgePath path(axes, ridges);
  const Basis& basis = *axes.base.basis;
  TilePlan plan = TilePlan::precise(basis, axes.base.w_exponent);
  plan.nanoseconds_per_row +=
      0.05 * static_cast<double>(basis.terms() * (basis.terms() + 2 * ridges.size()));
  const RidgeErrors found = reduce_tiles(
      rows, runner, basis, plan, [&](std::size_t capacity) { return RidgeErrors(path, capacity); });
  std::vector<double> scores(ridges.size());
  std::size_t best = 0;
  for (std::size_t at = 0; at < scores.size(); ++at) {
    for (const double lane : found.sums.column(at)) scores[at] += lane;
    if (!(scores[best] <= scores[at])) best = at;
  }
  if (!(scores[best] < kInfinity)) {
    throw RankError(
        "leave-one-out cannot choose a ridge, since one row alone decides its fitted value", 0);
  }
  if (best == 0 || best + 1 == scores.size()) return {ridges[best], true, false};
  const double before = scores[best - 1] - scores[best];
  const double after = scores[best + 1] - scores[best];
  // A ridge that barely matters changes the error as a parabola in itself, not in its logarithm.
  const bool is_slight = std::max(before, after) <= 1e-6 * scores[best];
  const double factor =
      is_slight ? 1 + (ratio - 1) * (before * ratio - after / ratio) / (before * ratio + after) / 2
                : std::pow(ratio, (before - after) / (before + after) / 2);
  return {ridges[best] * (std::isfinite(factor) ? factor : 1), false, is_slight};
}

}  // namespace

double choose_ridge(const ConstrainedQr& constrained, const Rows& rows, ParallelFor& runner) {
  const auto count = static_cast<double>(constrained.rows());
  // The more rows there are, the flatter the error is about its least, and the dearer each trial.
  const bool few = count < 5000;
  RidgeAxes axes(constrained, 1e-5 * count);
  BestRidge best =
      best_ridge_about(axes.ridge, few ? std::sqrt(10.0) : 10, few ? 18 : 9, axes, rows, runner);
  const bool is_done = best.is_final || best.is_at_end;
  for (int tries = 0; !is_done && (tries == 0 || best.is_at_end) && tries < 4; ++tries) {
    if (!axes.serves(best.ridge)) axes = RidgeAxes(constrained, best.ridge);
    best = best_ridge_about(best.ridge, few ? 1.12 : 1.6, few ? 6 : 2, axes, rows, runner);
  }
  return std::clamp(best.ridge, 1e-14 * count, 1e4 * count);
}

}  // namespace leastwise::detail
