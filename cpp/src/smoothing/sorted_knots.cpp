// The sort deals the rows into buckets, and then each bucket likewise. It is stable, and several
// times as quick as sorting by comparison.
#include "smoothing/sorted_knots.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "leastwise/errors.hpp"
#include "model/terms.hpp"
#include "support/format.hpp"

namespace leastwise::detail {
namespace {

// Of the largest. The filter's variances then stay in range.
constexpr double kLeastKnotWeight = 1e-100;
constexpr std::size_t kMostInsertions = 24;

// Equal steps of x suit most data. Equal steps of its bits suit the rest, and always make progress.
class Buckets {
 public:
  Buckets(Range range, std::size_t most, bool by_bits)
      : least_(range.min),
        per_unit_((static_cast<double>(most) - 0.5) / (range.max - range.min)),
        by_bits_(by_bits || !std::isnormal(per_unit_)) {
    while (((bits_of(range.max) - bits_of(least_)) >> shift_) >= most) ++shift_;
  }

  [[nodiscard]] std::size_t of(double x) const {
    return by_bits_ ? (bits_of(x) - bits_of(least_)) >> shift_
                    : static_cast<std::uint32_t>((x - least_) * per_unit_);
  }

 private:
  // In the order of the values.
  static std::uint64_t bits_of(double x) {
    const auto bits = std::bit_cast<std::uint64_t>(x + 0.0);
    return x < 0 ? ~bits : bits | std::uint64_t{1} << 63U;
  }

  double least_;
  double per_unit_;
  bool by_bits_;
  unsigned shift_ = 0;
};

// Returns where each bucket ends.
std::vector<std::uint32_t> deal(std::span<const Knot> from, const Buckets& buckets,
                                std::size_t count, Knot* to) {
  std::vector<std::uint32_t> ends(count);
  for (const Knot& knot : from) ++ends[buckets.of(knot.x)];
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), std::uint32_t{0});
  for (const Knot& knot : from) to[ends[buckets.of(knot.x)]++] = knot;
  return ends;
}

void sort_by_insertion(std::span<const Knot> from, Knot* to) {
  for (std::size_t i = 0; i < from.size(); ++i) {
    const Knot knot = from[i];
    std::size_t place = i;
    for (; place > 0 && to[place - 1].x > knot.x; --place) to[place] = to[place - 1];
    to[place] = knot;
  }
}

// `spare` is as long as the knots.
void sort_bucket(std::span<Knot> knots, Knot* spare, int depth) {
  if (knots.size() <= kMostInsertions) return sort_by_insertion(knots, knots.data());
  Range range;
  for (const Knot& knot : knots) range = range.joined({knot.x, knot.x});
  if (range.min == range.max) return;
  const std::size_t count = knots.size() < 16384 ? 2 * knots.size() : 1024;
  std::uint32_t first = 0;
  for (const std::uint32_t end : deal(knots, Buckets(range, count, depth % 2 == 1), count, spare)) {
    if (end - first > kMostInsertions)
      sort_bucket({spare + first, end - first}, &knots[first], depth + 1);
    first = end;
  }
  sort_by_insertion({spare, knots.size()}, knots.data());
}

LargeArray<Knot> sorted(LargeArray<Knot> knots, Range range, ParallelFor& runner) {
  if (std::ranges::is_sorted(knots, {}, &Knot::x)) return knots;
  LargeArray<Knot> dealt(knots.size());
  const std::size_t count = std::clamp<std::size_t>(knots.size() / 2048, 2, 2048);
  const std::vector<std::uint32_t> ends =
      deal(knots, Buckets(range, count, false), count, dealt.data());
  const double cost = 15 * static_cast<double>(knots.size()) / static_cast<double>(count);
  runner.run(Partition::of(count, 1, cost), [&](std::size_t, std::size_t first, std::size_t end) {
    // The part's buckets share their spare room, so that it stays in the cache.
    const std::size_t own = first == 0 ? 0 : ends[first - 1];
    for (std::size_t start = own; first < end; start = ends[first++]) {
      runner.check_cancelled();
      sort_bucket(dealt.subspan(start, ends[first] - start), knots.data() + own, 0);
    }
  });
  return dealt;
}

LargeArray<Knot> read_knots(const Rows& rows, std::size_t input, const ColumnStats& stats) {
  constexpr std::size_t kRowsAtOnce = 2048;
  LargeArray<Knot> knots(stats.rows);
  Knot* next = knots.data();
  const double y_scale = power_of_two(-stats.y_exponent);
  BlockReader reader(rows, std::min(kRowsAtOnce, rows.size()));
  for (std::size_t first = 0; first < rows.size(); first += kRowsAtOnce) {
    const Block& block = reader.read(first, std::min(kRowsAtOnce, rows.size() - first));
    const Weights weights = block.weights_in(stats.w_exponent);
    // Another thread of the caller's may have changed the rows since they were counted.
    for (std::size_t i = 0; i < block.rows && next < knots.data() + knots.size(); ++i) {
      *next++ = {
          std::clamp(block.x[input].values[i], stats.box[input].min, stats.box[input].max),
          weights.hi == nullptr ? 1 : std::max(weights.hi[i] * weights.scale, kLeastKnotWeight),
          block.y.values[i] * y_scale - stats.y_centre};
    }
  }
  if (next != knots.data() + knots.size())
    throw InputError("the rows changed while they were read");
  return knots;
}

}  // namespace

SortedKnots::SortedKnots(const Rows& rows, std::size_t input, const ColumnStats& stats,
                         std::size_t least, ParallelFor& runner) {
  LargeArray<Knot> all = sorted(read_knots(rows, input, stats), stats.box[input], runner);
  std::size_t count = 0;
  for (std::size_t first = 0, end = 1; first < all.size(); first = end++) {
    Knot merged = all[first];
    while (end < all.size() && all[end].x == merged.x) ++end;
    if (end - first > 1) {
      const std::span ties = all.subspan(first, end - first);
      DoubleDouble weight{};
      DoubleDouble sum{};
      for (const Knot& row : ties) {
        weight = weight + to_dd(row.weight);
        sum = sum + two_prod(row.weight, row.y);
      }
      merged = {merged.x, weight.hi, (sum / weight).hi};
      for (const Knot& row : ties)
        squares_within =
            squares_within + to_dd(row.weight * (row.y - merged.y) * (row.y - merged.y));
    }
    all[count++] = merged;
  }
  if (count < least) {
    throw RankError(text("a smoothing spline needs at least ", least, " distinct values of ",
                         input_names(rows.input_names, rows.x.size())[input],
                         least > 3 ? " to choose its strength" : "", ", got ", count),
                    0);
  }
  knots = std::make_shared<const Knots>(std::move(all), count, input);
}

}  // namespace leastwise::detail
