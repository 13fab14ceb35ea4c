#include "predict/horner.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>

#include "leastwise/polyval.hpp"

namespace leastwise {
namespace detail {
namespace {

// Calls `visit(values, first row, count)` on blocks of a column.
template <class Visit>
void for_each_block(const View& x, const BlockingPlan& blocking, ParallelFor& runner,
                    const Visit& visit) {
  constexpr std::size_t kBlockRows = HornerCurve::kBlockRows;
  const double* const direct = x.contiguous();
  const auto visit_part = [&](std::size_t, std::size_t first, std::size_t end) {
    for (std::size_t row = first; row < end; row += kBlockRows) {
      if (row > first) runner.check_cancelled();
      const std::size_t count = std::min(kBlockRows, end - row);
      double converted[kBlockRows];
      if (direct == nullptr) x.read(row, count, converted);
      visit(direct == nullptr ? converted : direct + row, row, count);
    }
  };
  if (x.size() <= kBlockRows) {
    visit_part(0, 0, x.size());
    return;
  }
  runner.run(blocking.partition(x.size()), std::ref(visit_part));
}

}  // namespace

bool any_outside(const double* values, std::size_t count, Range range) {
  const Extent extent = kernel().scan(values, count);
  if (!std::isnan(extent.sum)) return !range.contains(Range::of(extent));
  return std::ranges::any_of(std::span(values, count),
                             [&](double x) { return x < range.min || x > range.max; });
}

bool HornerCurve::evaluate(const View& x, double scale, Range range, std::span<double> out,
                           ParallelFor& runner) const {
  std::atomic<bool> outside = false;
  for_each_block(x, blocking(), runner,
                 [&](const double* values, std::size_t first, std::size_t count) {
                   write(values, count, {}, scale, &out[first]);
                   if (!outside && any_outside(values, count, range)) outside = true;
                 });
  return outside;
}

}  // namespace detail

void polyval(std::span<const double> coef, const View& x, std::span<double> out,
             const Execution& execution) {
  using namespace detail;
  check_output_size(Rows::of_points(x), out.size());
  std::vector<DoubleDouble> pairs(std::max<std::size_t>(coef.size(), 1));
  std::ranges::transform(coef, pairs.begin(), to_dd);
  ParallelFor runner(execution);
  constexpr double kLargest = std::numeric_limits<double>::max();
  const NewtonBasis powers(pairs.size() - 1, true, 0, {});
  const HornerCurve curve(powers, pairs);
  if (!curve.evaluate(x, 1, {-kLargest, kLargest}, out, runner)) return;
  // As in NumPy, an infinite x gives NaN.
  for_each_block(x, curve.blocking(), runner,
                 [&](const double* values, std::size_t first, std::size_t count) {
                   for (std::size_t i = 0; i < count; ++i) out[first + i] += 0 * values[i];
                 });
}

}  // namespace leastwise
