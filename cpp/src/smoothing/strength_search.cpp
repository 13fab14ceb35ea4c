// Each direction of the fit shrinks as a logistic function of the strength's logarithm, so the
// score has no feature much narrower than a few units of that. A grid finds all its basins. Those
// that may hold the least value get a finer one, and the last step is by interpolation.
#include "smoothing/strength_search.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace leastwise::detail {
namespace {

constexpr std::size_t kMostBasins = 3;

struct StrengthGrid {
  StrengthGrid(Range logs, std::size_t count, const ScoreStrengths& score)
      : first(logs.min),
        step((logs.max - logs.min) / static_cast<double>(count - 1)),
        scores(count) {
    std::vector<double> strengths(count);
    for (std::size_t k = 0; k < count; ++k) strengths[k] = std::exp(at(static_cast<double>(k)));
    score(strengths, scores);
    std::ranges::replace_if(scores, [](double value) { return std::isnan(value); }, kInfinity);
  }

  [[nodiscard]] double at(double place) const { return first + step * place; }

  [[nodiscard]] std::size_t lowest() const {
    return static_cast<std::size_t>(std::ranges::min_element(scores) - scores.begin());
  }

  // How far from point k the quartic through five points is least, by Newton's method.
  [[nodiscard]] double to_minimum(std::size_t k) const {
    if (k < 2 || k + 2 >= scores.size()) return 0;
    const double* const s = &scores[k - 2];
    const double third = (s[4] - s[0]) / 2 - (s[3] - s[1]);
    const double fourth = (s[4] + s[0]) - 4 * (s[3] + s[1]) + 6 * s[2];
    const double slope = (s[3] - s[1]) / 2 - third / 6;
    const double second = (s[3] + s[1]) - 2 * s[2] - fourth / 12;
    double t = 0;
    for (int round = 0; round < 4; ++round) {
      t -= (slope + t * (second + t * (third / 2 + t * fourth / 6))) /
           (second + t * (third + t * fourth / 2));
    }
    return std::abs(t) < 1 ? t : 0;
  }

  double first;
  double step;
  std::vector<double> scores;
};

}  // namespace

std::optional<double> best_strength(Range strengths, const ColumnStats& stats,
                                    const ScoreStrengths& score) {
  const Range logs{std::log(strengths.min), std::log(strengths.max)};
  const auto steps =
      static_cast<std::size_t>((logs.max - logs.min) / (stats.rows < 100'000 ? 1 : 2));
  const StrengthGrid coarse(logs, round_up(steps + 1, kStrengthLanes), score);
  const std::vector<double>& scores = coarse.scores;
  const double least = scores[coarse.lowest()];
  if (least == kInfinity) return std::nullopt;
  const double rounding = 1e-12 * least + 64 * kRoundoff * kRoundoff * stats.y_squares.hi;

  std::vector<std::size_t> basins;
  for (std::size_t k = 1; k + 1 < scores.size(); ++k) {
    // Between its neighbours, a parabola dips by at most an eighth of this.
    const double bend = (scores[k - 1] - scores[k]) + (scores[k + 1] - scores[k]);
    if (scores[k] <= std::min(scores[k - 1], scores[k + 1]) &&
        scores[k] - bend / 2 < least - rounding)
      basins.push_back(k);
  }
  std::ranges::sort(basins, {}, [&](std::size_t k) { return scores[k]; });
  basins.resize(std::min(basins.size(), kMostBasins));

  std::size_t stiffest = scores.size() - 1;
  while (scores[stiffest] > least + rounding) --stiffest;
  double best = coarse.at(static_cast<double>(stiffest));
  double to_beat = kInfinity;
  for (const std::size_t k : basins) {
    const double centre = coarse.at(static_cast<double>(k));
    const StrengthGrid fine({centre - coarse.step, centre + coarse.step}, kStrengthLanes, score);
    const std::size_t lowest = fine.lowest();
    const double found = fine.scores[lowest];
    if (found >= to_beat || (k != coarse.lowest() && found >= least)) continue;
    to_beat = found;
    best = fine.at(static_cast<double>(lowest) + fine.to_minimum(lowest));
  }
  return std::exp(best);
}

}  // namespace leastwise::detail
