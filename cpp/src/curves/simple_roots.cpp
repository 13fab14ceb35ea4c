// A polynomial has no more roots in an interval than its Bernstein coefficients there have changes
// of sign (Descartes' rule). Intervals are split until each has at most one.
#include "curves/simple_roots.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace leastwise::detail {
namespace {

constexpr std::size_t kMaxSimpleDegree = 24;
// Off centre, since symmetric data often put a root in the middle.
constexpr double kSplit = 0.47;

using Bernstein = std::array<double, kMaxSimpleDegree + 1>;

class Isolator {
 public:
  Isolator(const NewtonForm& form, std::span<const DoubleDouble> coef) : form_(form), coef_(coef) {}

  bool search(Range range) {
    Bernstein b;
    b[0] = coef_.back().hi;
    double size = std::abs(b[0]);
    for (std::size_t m = 1; m <= form_.degree; ++m) {
      const std::size_t j = form_.degree - m;
      const double low = factor(j, range.min);
      const double high = factor(j, range.max);
      const double step = 1 / static_cast<double>(m);
      b[m] = b[m - 1] * high + coef_[j].hi;
      for (std::size_t i = m - 1; i > 0; --i) {
        const double share = static_cast<double>(i) * step;
        b[i] = (1 - share) * low * b[i] + share * high * b[i - 1] + coef_[j].hi;
      }
      b[0] = b[0] * low + coef_[j].hi;
      size = size * std::max(std::abs(low), std::abs(high)) + std::abs(coef_[j].hi);
    }
    margin_ = 0x1p-36 * size;
    width_ = range.max - range.min;
    return std::isnormal(margin_) && width_ > 0x1p-32 * range.magnitude() && isolate(b, range, 10);
  }

  std::vector<double> roots;

 private:
  [[nodiscard]] double factor(std::size_t j, double x) const {
    return (x * form_.x_scale - form_.nodes[j]) * form_.scales[j];
  }

  bool isolate(Bernstein& b, Range range, int splits) {
    const std::size_t degree = form_.degree;
    if (std::min(std::abs(b[0]), std::abs(b[degree])) <= margin_) return false;
    std::size_t changes = 0;
    std::size_t last = 0;
    for (std::size_t i = 0; i < degree; ++i) {
      if (std::abs(b[i]) <= margin_) changes += 2;
      if ((b[i] < 0) == (b[i + 1] < 0)) continue;
      ++changes;
      last = i;
    }
    if (changes == 0) return true;
    const auto at = [&](double share) { return range.min + share * (range.max - range.min); };
    if (changes == 1) {
      const double crossing = static_cast<double>(last) + b[last] / (b[last] - b[last + 1]);
      return close(range, b[0] < 0, at(crossing / static_cast<double>(degree)));
    }
    Bernstein left;
    for (std::size_t k = 0; k <= degree; ++k) {
      left[k] = b[0];
      for (std::size_t i = 0; i + k < degree; ++i) b[i] += kSplit * (b[i + 1] - b[i]);
    }
    return splits > 0 && isolate(left, {range.min, at(kSplit)}, splits - 1) &&
           isolate(b, {at(kSplit), range.max}, splits - 1);
  }

  // Newton's method in float64, and then on values in double-double.
  bool close(Range bracket, bool rises, double x) {
    bool is_near = false;
    for (int round = 0; round < 40; ++round) {
      double value = coef_.back().hi;
      double slope = 0;
      for (std::size_t j = form_.degree; j-- > 0;) {
        slope = slope * factor(j, x) + value * (form_.x_scale * form_.scales[j]);
        value = value * factor(j, x) + coef_[j].hi;
      }
      if (is_near) kernel().newton_evaluate(form_, coef_.data(), {}, 1, &x, 1, &value);
      if (std::abs(value) > margin_) ((value < 0) == rises ? bracket.min : bracket.max) = x;
      const double step = value / slope;
      x -= step;
      if (!bracket.contains({x, x})) {
        x = bracket.min / 2 + bracket.max / 2;
      } else if (is_near && std::abs(step) <= std::max(0x1p-49 * std::abs(x), 0x1p-98 * width_)) {
        roots.push_back(std::abs(x) <= 0x1p-96 * width_ ? 0 : x);
        return true;
      }
      is_near = std::abs(step) <= 0x1p-27 * width_ + 0x1p-50 * std::abs(x);
    }
    return false;
  }

  NewtonForm form_;
  std::span<const DoubleDouble> coef_;
  double margin_ = 0;  // far above the rounding of a value
  double width_ = 0;
};

}  // namespace

std::optional<std::vector<double>> simple_roots(const NewtonForm& form,
                                                std::span<const DoubleDouble> coef, Range range) {
  Isolator isolator(form, coef);
  if (form.degree > kMaxSimpleDegree || !isolator.search(range)) return std::nullopt;
  return std::move(isolator.roots);
}

}  // namespace leastwise::detail
