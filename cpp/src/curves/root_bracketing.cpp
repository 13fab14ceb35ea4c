// Inverse quadratic interpolation where that is safe, and bisection elsewhere (Chandrupatla, 1997).
#include "curves/root_bracketing.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/iota.hpp"

namespace leastwise::detail {
namespace {

class Search {
 public:
  explicit Search(const Bracket& start)
      : now_(start), least_step_(0x1p-100 * std::abs(start.b - start.a)), share_(secant()) {}

  [[nodiscard]] bool is_done() const {
    return now_.at_a == 0 || now_.at_b == 0 || !(2 * resolution() < std::abs(now_.b - now_.a));
  }

  // Measured from the nearer end, which keeps a small step exact.
  [[nodiscard]] double next() const {
    const double width = now_.b - now_.a;
    const double step = std::max(std::min(share_, 1 - share_) * std::abs(width), resolution());
    return share_ <= 0.5 ? now_.a + std::copysign(step, width)
                         : now_.b - std::copysign(step, width);
  }

  void take(double x, double value) {
    auto& [a, b, at_a, at_b] = now_;
    if ((value < 0) != (at_a < 0)) now_ = {b, a, at_b, at_a};
    const double c = std::exchange(a, x);
    const double at_c = std::exchange(at_a, value);
    const double along = (a - b) / (c - b);
    const double rise = (at_a - at_b) / (at_c - at_b);
    share_ = 0.5;
    if (rise * rise < along && (1 - rise) * (1 - rise) < 1 - along) {
      share_ = at_a / (at_b - at_a) * (at_c / (at_b - at_c)) +
               (c - a) / (b - a) * (at_a / (at_c - at_a)) * (at_b / (at_c - at_b));
    }
  }

  [[nodiscard]] double root() const {
    if (now_.at_a == 0 || now_.at_b == 0) return now_.at_a == 0 ? now_.a : now_.b;
    const double x = now_.a + secant() * (now_.b - now_.a);
    return std::abs(x) <= 16 * least_step_ ? 0 : x;
  }

 private:
  [[nodiscard]] double secant() const {
    const double share = now_.at_a / (now_.at_a - now_.at_b);
    return std::isnan(share) ? 0.5 : share;
  }

  [[nodiscard]] double resolution() const {
    return std::max(
        {0x1p-52 * std::abs(now_.a), 0x1p-52 * std::abs(now_.b), least_step_, 0x1p-1074});
  }

  Bracket now_;  // a is the newest point
  double least_step_;
  double share_;  // of the way from a to b
};

}  // namespace

std::vector<double> close_brackets(std::span<const Bracket> brackets,
                                   const BracketFunction& function) {
  std::vector<Search> searches(brackets.begin(), brackets.end());
  std::vector<std::size_t> open = iota(brackets.size());
  std::vector<double> x;
  while (true) {
    std::erase_if(open, [&](std::size_t i) { return searches[i].is_done(); });
    if (open.empty()) break;
    x.resize(open.size());
    std::ranges::transform(open, x.begin(), [&](std::size_t i) { return searches[i].next(); });
    const std::vector<double> values = function(x, open);
    for (std::size_t k = 0; k < open.size(); ++k) searches[open[k]].take(x[k], values[k]);
  }
  x.resize(searches.size());
  std::ranges::transform(searches, x.begin(), &Search::root);
  return x;
}

}  // namespace leastwise::detail
