// Each node is the point where the term made from the nodes before it is largest, weights counted.
// This is Gaussian elimination with partial pivoting on the Vandermonde matrix, so every term
// vanishes at the outliers and heavy rows that would otherwise swamp it. To read the rows only
// once, each block nominates its own Leja points, and the nodes are chosen among those.
#include "summaries/leja.hpp"

#include <algorithm>
#include <cmath>

#include "data/reduce.hpp"
#include "model/terms.hpp"

namespace leastwise::detail {
namespace {

struct Candidates {
  std::span<const double> x;
  std::span<const double> root_weights;
};

struct Choice {
  std::size_t position;
  double growth;  // of the largest weighted value, from the term before to this one
};

std::size_t heaviest(std::span<const double> weights) {
  const double most = kernel().scan(weights.data(), weights.size()).max;
  return static_cast<std::size_t>(std::ranges::find(weights, most) - weights.begin());
}

// Among the heaviest points, the middle one. Starting at an outlier would make every fitted value
// a small difference of that outlier's large ones.
std::size_t middle_of_heaviest(const Candidates& points) {
  const double most = points.root_weights[heaviest(points.root_weights)];
  std::vector<std::size_t> heavy;
  for (std::size_t i = 0; i < points.x.size(); ++i) {
    if (points.root_weights[i] >= most / 16) heavy.push_back(i);
  }
  std::ranges::sort(heavy, {}, [&](std::size_t i) { return points.x[i]; });
  return heavy[heavy.size() / 2];
}

// The nominees for one input.
class Pool {
 public:
  Pool(std::size_t degree, bool intercept, const Axis& axis)
      : degree_(degree), first_power_(intercept ? 0 : 1), axis_(axis) {}

  void add(const Candidates& block, std::vector<double>& scores) {
    range_ = range_.joined(Range::of(kernel().scan(block.x.data(), block.x.size())));
    nominate(block, scores);
    if (x_.size() > 256 + 64 * degree_) keep_best(scores);
  }

  void merge(const Pool& other) {
    range_ = range_.joined(other.range_);
    x_.insert(x_.end(), other.x_.begin(), other.x_.end());
    root_weights_.insert(root_weights_.end(), other.root_weights_.begin(),
                         other.root_weights_.end());
  }

  void serialize(Archive& archive) { archive(range_, x_, root_weights_); }

  LejaAxis axis();

 private:
  [[nodiscard]] int range_exponent() const {
    return exponent_above(std::max(range_.magnitude(), std::abs(axis_.origin) * 0x1p-64));
  }

  // One Leja point for each term, or fewer if the distinct values run out. The first is at `start`,
  // unless there is no intercept: the sequence then starts from zero, which is not returned.
  std::vector<Choice> choose(const Candidates& points, std::size_t start,
                             std::vector<double>& scores) const {
    scores.assign(points.root_weights.begin(), points.root_weights.end());
    std::vector<Choice> chosen;
    chosen.reserve(degree_ + 1);
    if (first_power_ == 0) chosen.push_back({start, 1});
    const double x_scale = power_of_two(-range_exponent());
    double top = scores[start];
    while (chosen.size() + first_power_ <= degree_) {
      const double node = chosen.empty() ? -axis_.origin : points.x[chosen.back().position];
      const double rescale = power_of_two(-exponent_above(top));
      const std::size_t position = kernel().leja_step({points.x.data(), x_scale, node * x_scale},
                                                      scores.data(), scores.size(), rescale);
      if (scores[position] == 0) break;
      chosen.push_back({position, scores[position] / (top * rescale)});
      top = scores[position];
    }
    return chosen;
  }

  void nominate(const Candidates& from, std::vector<double>& scores) {
    if (from.x.empty()) return;
    for (const Choice& choice : choose(from, heaviest(from.root_weights), scores)) {
      x_.push_back(from.x[choice.position]);
      root_weights_.push_back(from.root_weights[choice.position]);
    }
  }

  void keep_best(std::vector<double>& scores) {
    const std::vector<double> x = std::exchange(x_, {});
    const std::vector<double> root_weights = std::exchange(root_weights_, {});
    nominate({x, root_weights}, scores);
  }

  std::size_t degree_;
  std::size_t first_power_;
  Axis axis_;
  Range range_;
  std::vector<double> x_;
  std::vector<double> root_weights_;
};

LejaAxis Pool::axis() {
  std::vector<double> scores;
  keep_best(scores);
  const Candidates best{x_, root_weights_};
  std::vector<Choice> chosen;
  if (!x_.empty()) chosen = choose(best, middle_of_heaviest(best), scores);

  // exponents[j] brings term j back to the size of the constant.
  std::vector<int> exponents(degree_ + 1);
  double log_size = 0;
  for (std::size_t power = 1; power <= degree_; ++power) {
    if (power < chosen.size() + first_power_)
      log_size += std::log2(chosen[power - first_power_].growth);
    exponents[power] = static_cast<int>(std::lround(log_size));
  }
  // Measuring x in typical steps keeps the expansion into powers within range.
  const int typical_step = degree_ == 0 ? 0 : exponents[degree_] / static_cast<int>(degree_);
  const int x_exponent = clamp_exponent(range_exponent() + typical_step);
  const int unit = x_exponent - range_exponent();
  auto basis = std::make_shared<NewtonBasis>(degree_, first_power_ == 0, x_exponent, range_, axis_);
  for (std::size_t step = 0; step < degree_; ++step) {
    const bool has_node = step >= first_power_ && step < chosen.size() + first_power_;
    const double node = step < first_power_ || chosen.empty()
                            ? -axis_.origin
                            : x_[chosen[has_node ? step - first_power_ : 0].position];
    basis->set_step(step, node * power_of_two(-x_exponent),
                    power_of_two(unit + exponents[step] - exponents[step + 1]));
  }
  return {std::move(basis), chosen.size()};
}

class Nominees {
 public:
  Nominees(const AxisDegrees& wanted, const Rows& rows, int w_exponent) : w_exponent_(w_exponent) {
    for (std::size_t input = 0; input < rows.x.size(); ++input) {
      pools.emplace_back(wanted.degrees[input], wanted.intercept, rows.axis(input));
    }
  }

  void add(const Block& block) {
    root_weights_.resize(round_up(block.rows, kRowPadding), 1.0);
    if (block.w.values != nullptr) {
      kernel().root_weights(block.weights_in(w_exponent_), block.rows, root_weights_.data());
    }
    for (std::size_t input = 0; input < pools.size(); ++input) {
      pools[input].add({{block.x[input].values, block.rows}, {root_weights_.data(), block.rows}},
                       scores_);
    }
  }

  void merge(const Nominees& other) {
    for (std::size_t input = 0; input < pools.size(); ++input)
      pools[input].merge(other.pools[input]);
  }

  void serialize(Archive& archive) { archive(std::span(pools)); }

  std::vector<Pool> pools;

 private:
  int w_exponent_;
  std::vector<double> root_weights_;
  std::vector<double> scores_;
};

}  // namespace

std::vector<LejaAxis> leja_axes(const Rows& rows, const AxisDegrees& wanted, int w_exponent,
                                ParallelFor& runner) {
  const std::size_t inputs = rows.x.size();
  const BlockingPlan blocking{
      block_rows_for(inputs, 2048),
      static_cast<double>(inputs) * (0.5 + 0.1 * static_cast<double>(wanted.greatest()))};
  Nominees nominees =
      reduce(rows, runner, blocking, [&] { return Nominees(wanted, rows, w_exponent); });
  std::vector<LejaAxis> axes;
  axes.reserve(inputs);
  for (Pool& pool : nominees.pools) axes.push_back(pool.axis());
  return axes;
}

}  // namespace leastwise::detail
