// Each node is the point where the term made from the nodes before it is largest, weights counted.
// This is Gaussian elimination with partial pivoting on the Vandermonde matrix, so every term
// vanishes at the outliers and heavy rows that would otherwise swamp it. To read the rows only
// once, each block nominates its own Leja points, and the nodes are chosen among those.
#include "leja.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "leastwise/errors.hpp"
#include "text.hpp"

namespace leastwise::detail {
namespace {

struct Points {
  std::vector<double> x;
  std::vector<double> root_weights;
};

struct Choice {
  std::size_t position;
  double growth;  // of the largest weighted value, from the term before to this one
};

// Up to `count` Leja points, fewer if the distinct values run out. The first is at `start`, unless
// the sequence is anchored at zero, which then is not among the points returned.
std::vector<Choice> choose(const Points& points, std::size_t count, bool from_zero,
                           std::size_t start) {
  std::vector<double> scores = points.root_weights;
  std::vector<Choice> chosen;
  chosen.reserve(count);
  if (!from_zero) chosen.push_back({start, 1});
  double top = scores[start];
  while (chosen.size() < count) {
    const double node = chosen.empty() ? 0 : points.x[chosen.back().position];
    const double rescale = power_of_two(-exponent_above(top));
    const std::size_t position =
        kernel().leja_step(points.x.data(), scores.data(), scores.size(), node, rescale);
    if (scores[position] == 0) break;
    chosen.push_back({position, scores[position] / (top * rescale)});
    top = scores[position];
  }
  return chosen;
}

class Nominees {
 public:
  Nominees(const Polynomial& model, double x_scale, int w_exponent)
      : model_(model), x_scale_(x_scale), w_exponent_(w_exponent) {}

  void add(const Block& block) {
    block_.x.resize(block.rows);
    block_.root_weights.assign(block.rows, 1.0);
    kernel().weigh_column({block.x[0].values, x_scale_, 0}, {}, block.rows, block_.x.data());
    if (block.w.values != nullptr) {
      double* const roots = block_.root_weights.data();
      kernel().weigh_column({roots, 1, 0}, block.weights_in(w_exponent_), block.rows, roots);
    }
    nominate(block_, pool_);
    if (pool_.x.size() > 4096 + 64 * model_.terms()) pool_ = best();
  }

  void merge(const Nominees& other) {
    pool_.x.insert(pool_.x.end(), other.pool_.x.begin(), other.pool_.x.end());
    pool_.root_weights.insert(pool_.root_weights.end(), other.pool_.root_weights.begin(),
                              other.pool_.root_weights.end());
  }

  [[nodiscard]] Points best() const {
    Points best;
    if (!pool_.x.empty()) nominate(pool_, best);
    return best;
  }

 private:
  void nominate(const Points& from, Points& to) const {
    const auto heaviest = std::ranges::max_element(from.root_weights) - from.root_weights.begin();
    for (const Choice& choice :
         choose(from, model_.terms(), !model_.intercept(), static_cast<std::size_t>(heaviest))) {
      to.x.push_back(from.x[choice.position]);
      to.root_weights.push_back(from.root_weights[choice.position]);
    }
  }

  Polynomial model_;
  double x_scale_;
  int w_exponent_;
  Points block_;
  Points pool_;
};

// Among the heaviest points, the middle one. Starting at an outlier would make every fitted value
// a small difference of that outlier's large ones.
std::size_t middle_of_heaviest(const Points& points) {
  const double heaviest = std::ranges::max(points.root_weights);
  std::vector<std::size_t> heavy;
  for (std::size_t i = 0; i < points.x.size(); ++i) {
    if (points.root_weights[i] >= heaviest / 16) heavy.push_back(i);
  }
  std::ranges::sort(heavy, {}, [&](std::size_t i) { return points.x[i]; });
  return heavy[heavy.size() / 2];
}

[[noreturn]] void refuse_too_few(const Polynomial& model, std::size_t distinct) {
  const std::vector<std::string> names = model.names();
  throw RankError(
      text("x has ",
           count_of(distinct, model.intercept() ? "distinct value" : "distinct nonzero value"),
           " where a polynomial of degree ", model.degree(), " needs ", model.terms(),
           ", so the term ", names[distinct],
           distinct == 0 ? " is zero" : " cannot be told from the lower ones"),
      distinct);
}

}  // namespace

std::shared_ptr<const NewtonBasis> leja_basis(const Rows& rows, const PowerSums& survey,
                                              const Polynomial& model, TaskRunner& runner) {
  const Range range = survey.x_range();
  const int range_exponent = exponent_above(std::max(-range.min, range.max));
  const Pace pace{2048, 1 + 0.1 * static_cast<double>(model.terms())};
  const Points points =
      reduce(rows, runner, pace, [&] {
        return Nominees(model, power_of_two(-range_exponent), survey.w_exponent());
      }).best();
  if (points.x.size() < model.terms()) refuse_too_few(model, points.x.size());
  std::vector<Choice> chosen =
      choose(points, model.terms(), !model.intercept(), middle_of_heaviest(points));
  if (chosen.size() < model.terms()) refuse_too_few(model, chosen.size());

  // exponents[j] brings term j back to the size of the constant.
  const std::size_t degree = model.degree();
  const std::size_t first_power = model.intercept() ? 0 : 1;
  std::vector<int> exponents(degree + 1);
  double log_size = 0;
  for (std::size_t power = 1; power <= degree; ++power) {
    log_size += std::log2(chosen[power - first_power].growth);
    exponents[power] = static_cast<int>(std::lround(log_size));
  }
  // Measuring x in typical steps keeps the expansion into powers within range.
  const int typical_step = degree == 0 ? 0 : exponents[degree] / static_cast<int>(degree);
  const int x_exponent = clamp_exponent(range_exponent + typical_step);
  const int unit = x_exponent - range_exponent;
  auto basis = std::make_shared<NewtonBasis>(degree, model.intercept(), x_exponent, range);
  for (std::size_t step = 0; step < degree; ++step) {
    const double node = step < first_power ? 0 : points.x[chosen[step - first_power].position];
    basis->set_step(step, times_power_of_two(node, -unit),
                    power_of_two(unit + exponents[step] - exponents[step + 1]));
  }
  return basis;
}

}  // namespace leastwise::detail
