// Given the data, the curve's area, value and slope are still a Markov chain along x. So the
// covariance of two points is that of the first, carried through the transitions between them.
#include "summaries/spline_posterior.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace leastwise::detail {
namespace {

using Vector3 = std::array<double, 3>;
using Matrix3 = std::array<Vector3, 3>;

constexpr Matrix3 kIdentity3{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

Vector3 operator*(const Matrix3& a, const Vector3& v) {
  Vector3 product{};
  for (std::size_t i = 0; i < 3; ++i) product[i] = a[i][0] * v[0] + a[i][1] * v[1] + a[i][2] * v[2];
  return product;
}

Matrix3 transposed(const Matrix3& a) {
  return {{{a[0][0], a[1][0], a[2][0]}, {a[0][1], a[1][1], a[2][1]}, {a[0][2], a[1][2], a[2][2]}}};
}

Matrix3 operator*(const Matrix3& a, const Matrix3& b) {
  const Matrix3 columns = transposed(b);
  return {columns * a[0], columns * a[1], columns * a[2]};
}

// The state at the end of a gap is `gain` times that at its start, plus noise.
struct Transition {
  Transition(double gap, double rate) : gain{{{1, gap, gap * gap / 2}, {0, 1, gap}, {0, 0, 1}}} {
    const Vector3 reach{gap * gap / 2, gap, 1};
    for (std::size_t i = 0; i < 3; ++i) {
      for (std::size_t j = 0; j < 3; ++j)
        noise[i][j] = rate * gap * reach[i] * reach[j] / static_cast<double>(5 - i - j);
    }
  }

  // Given a measurement of some combination of the end state. In Joseph's form, since the noise may
  // dwarf what is left of it.
  void condition_on(const Vector3& combination, double variance) {
    Vector3 share = noise * combination;
    const double total =
        std::inner_product(share.begin(), share.end(), combination.begin(), variance);
    Matrix3 rest = kIdentity3;
    for (std::size_t i = 0; i < 3; ++i) {
      share[i] /= total;
      for (std::size_t j = 0; j < 3; ++j) rest[i][j] -= share[i] * combination[j];
    }
    gain = rest * gain;
    noise = rest * noise * transposed(rest);
    for (std::size_t i = 0; i < 3; ++i) {
      for (std::size_t j = 0; j < 3; ++j) noise[i][j] += share[i] * variance * share[j];
    }
  }

  Matrix3 gain;
  Matrix3 noise{};
};

}  // namespace

struct SplinePosterior::Link {
  Matrix3 gain;  // from the point before
  Matrix3 covariance;
};

const std::vector<std::array<Evidence<double>, 2>>& SplinePosterior::sides() const {
  return sides_.get([&] {
    const std::span all = knots_->all;
    std::vector<std::array<Evidence<double>, 2>> found(all.size());
    std::array ends{kNoEvidence, kNoEvidence};
    for (std::size_t k = 0; k < all.size(); ++k) {
      for (std::size_t end = 0; end < 2; ++end) {
        const std::size_t i = end == 0 ? k : all.size() - 1 - k;
        if (k > 0) {
          const double gap = std::abs(all[i].x - all[end == 0 ? i - 1 : i + 1].x);
          filter::advance(ends[end], gap * knots_->x_scale, rate_);
        }
        filter::observe(ends[end], all[i].weight, 0);
        found[i][end] = ends[end];
      }
    }
    return found;
  });
}

Evidence<double> SplinePosterior::left_of(double x, std::size_t piece) const {
  if (piece == 0) return kNoEvidence;
  Evidence<double> side = sides()[piece - 1][0];
  filter::advance(side, (x - knots_->all[piece - 1].x) * knots_->x_scale, rate_);
  return side;
}

Evidence<double> SplinePosterior::right_of(double x, std::size_t piece) const {
  if (piece == knots_->all.size()) return kNoEvidence;
  Evidence<double> side = sides()[piece][1];
  filter::advance(side, (knots_->all[piece].x - x) * knots_->x_scale, rate_);
  return side;
}

void SplinePosterior::variances(std::span<const double> x, Component component, double* out) const {
  std::vector<std::uint32_t> pieces(x.size());
  knots_->locate(x, pieces.data());
  for (std::size_t i = 0; i < x.size(); ++i) {
    const auto found = filter::combine(left_of(x[i], pieces[i]), right_of(x[i], pieces[i]));
    out[i] = component == kSlope ? found.slope_variance : found.variance;
  }
}

std::vector<SplinePosterior::Link> SplinePosterior::chain(std::span<const double> rising) const {
  double at = rising[0];
  std::uint32_t piece = 0;
  knots_->locate(rising.first(1), &piece);
  const auto first = filter::combine(left_of(at, piece), right_of(at, piece));
  Matrix3 covariance{
      {{}, {0, first.variance, first.covariance}, {0, first.covariance, first.slope_variance}}};
  std::vector<Link> links;
  for (const double x : rising) {
    Matrix3 gain = kIdentity3;
    while (at < x) {
      const bool meets_knot = piece < knots_->all.size() && knots_->all[piece].x <= x;
      const double next = meets_knot ? knots_->all[piece].x : x;
      Transition step((next - at) * knots_->x_scale, rate_);
      const Evidence<double> ahead = right_of(next, piece);
      step.condition_on({0, 1, ahead.distance}, ahead.variance);
      step.condition_on({0, 0, 1}, 1 / ahead.slope_weight);
      gain = step.gain * gain;
      covariance = step.gain * covariance * transposed(step.gain);
      for (std::size_t i = 0; i < 3; ++i)
        std::ranges::transform(covariance[i], step.noise[i], covariance[i].begin(), std::plus());
      at = next;
      piece += meets_knot ? 1 : 0;
    }
    links.push_back({gain, covariance});
  }
  return links;
}

std::vector<double> SplinePosterior::covariances(std::span<const double> x, Component component,
                                                 std::optional<double> start, bool is_whole) const {
  std::vector<double> result(is_whole ? x.size() * x.size() : x.size(), kNan);
  std::vector<double> rising(x.begin(), x.end());
  std::erase_if(rising, [](double at) { return !std::isfinite(at); });
  if (rising.empty()) return result;
  if (start) rising.push_back(*start);
  std::ranges::sort(rising);
  const std::vector<Link> links = chain(rising);
  const auto place_of = [&](double at) {
    return static_cast<std::size_t>(std::ranges::lower_bound(rising, at) - rising.begin());
  };
  const auto with_all = [&](std::size_t place) {
    std::vector<double> row(links.size());
    Vector3 carried = links[place].covariance[component];
    for (std::size_t k = place; k < links.size(); ++k) {
      if (k > place) carried = links[k].gain * carried;
      row[k] = carried[component];
    }
    carried = kIdentity3[component];
    for (std::size_t k = place; k-- > 0;) {
      carried = transposed(links[k + 1].gain) * carried;
      row[k] = (links[k].covariance * carried)[component];
    }
    return row;
  };
  const std::vector<double> with_start =
      start ? with_all(place_of(*start)) : std::vector<double>(links.size());
  const double of_start = start ? with_start[place_of(*start)] : 0;
  std::vector<std::size_t> places(x.size());
  std::ranges::transform(x, places.begin(), place_of);
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (!std::isfinite(x[i])) continue;
    const auto from_start = [&](double covariance, std::size_t j) {
      return (covariance - with_start[places[i]]) + (of_start - with_start[places[j]]);
    };
    if (!is_whole) {
      result[i] = std::max(from_start(links[places[i]].covariance[component][component], i), 0.0);
      continue;
    }
    const std::vector<double> row = with_all(places[i]);
    for (std::size_t j = 0; j <= i; ++j) {
      if (std::isfinite(x[j]))
        result[i * x.size() + j] = result[j * x.size() + i] = from_start(row[places[j]], j);
    }
  }
  return result;
}

}  // namespace leastwise::detail
