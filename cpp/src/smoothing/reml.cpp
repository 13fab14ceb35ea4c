// The update of Fellner and Schall, as Wood and Fasiolo (2017) extend it to overlapping penalties.
// It creeps towards a strength that is infinite, so each step is stretched by a secant, and kept
// only if the likelihood gains.
#include "smoothing/reml.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace leastwise::detail {
namespace {

constexpr int kMostRemlTrials = 200;
// Of the gradient, which counts in degrees of freedom.
constexpr double kRemlTolerance = 1e-5;
constexpr double kLongestLogStep = 8;

struct RemlPoint {
  std::vector<double> strengths;
  double score = kInfinity;        // −2 times the logarithm of the likelihood
  std::vector<double> steps = {};  // in the strengths' logarithms
  double gradient = 0;
};

class Reml {
 public:
  Reml(PenalizedSystem& system, std::span<const std::optional<double>> given, double rows)
      : system_(system), given_(given), rows_(rows), prior_(pattern_of(system)) {
    for (std::size_t k = 0; k < given.size(); ++k) ranges_.push_back(system.range_of(k));
  }

  [[nodiscard]] double moved(std::size_t k, double strength, double step) const {
    if (given_[k]) return strength;
    return std::clamp(strength * std::exp(std::clamp(step, -kLongestLogStep, kLongestLogStep)),
                      ranges_[k].min, ranges_[k].max);
  }

  RemlPoint at(std::vector<double> strengths) {
    RemlPoint point{std::move(strengths)};
    prior_.assign([](std::size_t, std::size_t) { return DoubleDouble{}; });
    system_.add_penalties(point.strengths, prior_);
    const double dof = rows_ - static_cast<double>(prior_.factor().size());
    if (!(dof > 0) || system_.factor(point.strengths)) return point;
    const Trial trial = system_.finish(point.strengths);
    const Gram& gram = system_.gram();
    const double deviance =
        std::max({trial.deviance.hi, 1e-24 * gram.norms.back() * gram.norms.back(), 1e-200});
    point.score = dof * std::log(deviance) + trial.log_determinant - prior_.log_determinant();
    prior_.invert();
    const std::vector<double> ranks = system_.traces(point.strengths, prior_);
    for (std::size_t k = 0; k < given_.size(); ++k) {
      const double freedom = std::max(ranks[k] - trial.traces[k], 1e-13);
      const double roughness = std::max(trial.values[k].hi * dof / deviance, 1e-20);
      const double step = std::log(freedom / roughness);
      const bool may_move = moved(k, point.strengths[k], step) != point.strengths[k];
      point.steps.push_back(may_move ? step : 0);
      // A small gradient may also be that of a plateau, from which a weaker penalty leads down.
      const double slope =
          step < -0.01 ? std::max(-step, roughness - freedom) : freedom - roughness;
      if (may_move) point.gradient = std::max(point.gradient, std::abs(slope));
    }
    return point;
  }

 private:
  static SparseLdl pattern_of(const PenalizedSystem& system) {
    const std::size_t size = system.unknowns().size();
    std::vector<bool> is_nonzero(size * size);
    for (const Roughness& penalty : system.penalties().all) {
      for (const Roughness::Entry& entry : penalty.entries)
        is_nonzero[entry.j * size + entry.i] = true;
    }
    return {size, [&](std::size_t i, std::size_t j) -> bool { return is_nonzero[j * size + i]; }};
  }

  PenalizedSystem& system_;
  std::span<const std::optional<double>> given_;
  double rows_;
  SparseLdl prior_;
  std::vector<Range> ranges_;
};

// With many rows and a very smooth truth, the likelihood leaves the fit rougher than is best. So
// all the chosen strengths are doubled for as long as generalised cross-validation clearly gains.
std::vector<double> stiffened(PenalizedSystem& system, const Reml& reml,
                              std::vector<double> strengths, double rows) {
  constexpr double kClearGain = 4;  // in variances of the noise
  const auto score = [&](const std::vector<double>& tried) {
    if (system.factor(tried)) return kNan;
    const Trial trial = system.finish(tried);
    DoubleDouble rss = trial.deviance;
    double dof = rows - static_cast<double>(trial.coef.size());
    for (std::size_t k = 0; k < tried.size(); ++k) {
      rss = rss - trial.values[k];
      dof += trial.traces[k];
    }
    return rows * std::log(rss.hi / dof / dof);
  };
  for (double best = score(strengths);;) {
    std::vector<double> doubled = strengths;
    for (std::size_t k = 0; k < doubled.size(); ++k)
      doubled[k] = reml.moved(k, doubled[k], std::numbers::ln2);
    const double next = score(doubled);
    if (!(next < best - kClearGain)) return strengths;
    best = next;
    strengths = std::move(doubled);
  }
}

}  // namespace

std::vector<double> strengths_by_reml(PenalizedSystem& system,
                                      std::span<const std::optional<double>> given, double rows,
                                      ParallelFor& runner) {
  std::vector<double> strengths(given.size());
  for (std::size_t k = 0; k < given.size(); ++k)
    strengths[k] = given[k].value_or(system.moderate(k));
  if (std::ranges::all_of(given, &std::optional<double>::has_value)) return strengths;
  Reml reml(system, given, rows);
  RemlPoint best = reml.at(strengths);
  std::vector<double> stretches(given.size(), 1.0);
  for (int trial = 0; trial < kMostRemlTrials && best.gradient > kRemlTolerance; ++trial) {
    runner.check_cancelled();
    for (std::size_t k = 0; k < given.size(); ++k)
      strengths[k] = reml.moved(k, best.strengths[k], stretches[k] * best.steps[k]);
    RemlPoint next = reml.at(strengths);
    if (!(next.score <= best.score + 1e-14 * std::abs(best.score))) {
      const double longest = std::ranges::max(stretches);
      if (longest < 0.01) break;
      for (double& stretch : stretches)
        stretch = longest > 1 ? std::max(1.0, stretch / 8) : stretch / 4;
      continue;
    }
    for (std::size_t k = 0; k < given.size(); ++k) {
      const double secant =
          std::log(strengths[k] / best.strengths[k]) / (best.steps[k] - next.steps[k]);
      stretches[k] =
          std::clamp(secant > 0 ? secant : kInfinity, 1.0, std::clamp(3 * stretches[k], 1.0, 1e4));
    }
    best = std::move(next);
  }
  return stiffened(system, reml, best.strengths, rows);
}

}  // namespace leastwise::detail
