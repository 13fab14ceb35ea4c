#include "bases/piecewise_basis.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "support/interval.hpp"

namespace leastwise::detail {

Knots::Knots(LargeArray<Knot> room, std::size_t count, std::size_t of_input)
    : storage(std::move(room)),
      all(storage.first(count)),
      input(of_input),
      x_scale(power_of_two(-exponent_above(all.back().x - all.front().x))) {}

// All the bisections go in step, so that their waits for memory overlap.
void Knots::locate(std::span<const double> x, std::uint32_t* pieces) const {
  const auto count_to = [&](double at) {
    return static_cast<std::uint32_t>(std::ranges::upper_bound(all, at, {}, &Knot::x) -
                                      all.begin());
  };
  const Extent extent = kernel().scan(x.data(), x.size());
  const std::uint32_t least = count_to(extent.min);
  std::fill_n(pieces, x.size(), least);
  for (std::uint32_t choices = count_to(extent.max) - least + 1; choices > 1;
       choices -= choices / 2) {
    for (std::size_t i = 0; i < x.size(); ++i)
      pieces[i] +=
          choices / 2 * static_cast<std::uint32_t>(all[pieces[i] + choices / 2 - 1].x <= x[i]);
  }
}

double PiecewiseBasis::value(std::size_t k, double x) const {
  const double offset = (x - knots_->all[std::max<std::size_t>(k, 1) - 1].x) * knots_->x_scale;
  const double* const coef = piece(k);
  double sum = coef[degree_];
  for (std::size_t power = degree_; power-- > 0;) sum = sum * offset + coef[power];
  return sum;
}

void PiecewiseBasis::fill(const Points& points, DdMatrixView scratch,
                          std::span<DesignColumn> out) const {
  const std::span x(points.columns[knots_->input], points.rows);
  std::vector<std::uint32_t> pieces(x.size());
  knots_->locate(x, pieces.data());
  for (std::size_t i = 0; i < x.size(); ++i) scratch.hi[i] = value(pieces[i], x[i]);
  out[0] = ones_like(x.data());
  out[1] = {scratch.hi, nullptr, 1, 0, 1};
}

std::shared_ptr<const PiecewiseBasis> PiecewiseBasis::derivative() const {
  const std::size_t count = std::max<std::size_t>(degree_, 1);
  auto lower = std::make_shared<PiecewiseBasis>(knots_, count - 1, count);
  for (std::size_t k = 0; k <= knots_->all.size(); ++k) {
    for (std::size_t power = 1; power <= count; ++power)
      lower->piece(k)[power - 1] = degree_ > 0 ? static_cast<double>(power) * piece(k)[power] : 0;
  }
  return lower;
}

std::shared_ptr<const PiecewiseBasis> PiecewiseBasis::integral(double level, double factor) const {
  auto higher = std::make_shared<PiecewiseBasis>(knots_, degree_ + 1, degree_ + 2);
  DoubleDouble area{};
  for (std::size_t k = 0; k <= knots_->all.size(); ++k) {
    double* const coef = higher->piece(k);
    coef[0] = 0;
    for (std::size_t power = 0; power <= degree_; ++power)
      coef[power + 1] = factor * piece(k)[power] / static_cast<double>(power + 1);
    coef[1] += level;
    const double own = k < knots_->all.size() ? higher->value(k, knots_->all[k].x) : 0;
    coef[0] = std::exchange(area, area + to_dd(own)).hi;
  }
  return higher;
}

}  // namespace leastwise::detail
