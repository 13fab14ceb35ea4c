// A sample brackets the median, so that only the few values within the bracket are searched (Floyd
// and Rivest, 1975).
#include "support/median.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <vector>

#include "support/interval.hpp"

namespace leastwise::detail {
namespace {

constexpr Range kAllMagnitudes{0, kInfinity};

double value_of_rank(std::vector<double>& values, std::size_t rank) {
  std::ranges::nth_element(values, values.begin() + static_cast<std::ptrdiff_t>(rank));
  return values[rank];
}

Range bracket_median(std::span<const double> values) {
  if (values.size() < 4096) return kAllMagnitudes;
  const auto size = static_cast<double>(values.size());
  std::vector<double> sample;
  // Steps of the golden ratio fall in with no period in the data.
  double place = 0;
  for (auto left = static_cast<std::size_t>(std::pow(size, 2.0 / 3)); left > 0; --left) {
    place += place < 0.381966 ? 0.6180339887 : 0.6180339887 - 1;
    const double value = values[static_cast<std::size_t>(std::abs(place) * size)];
    if (!std::isnan(value)) sample.push_back(std::abs(value));
  }
  if (sample.size() < 64) return kAllMagnitudes;
  const auto margin = static_cast<std::size_t>(2 * std::sqrt(static_cast<double>(sample.size())));
  return {value_of_rank(sample, sample.size() / 2 - margin),
          value_of_rank(sample, sample.size() / 2 + margin)};
}

// Returns how many lie below the bracket.
std::size_t gather_within(Range bracket, std::span<const double> values, std::vector<double>& found,
                          ParallelFor& runner) {
  constexpr std::size_t kChunk = 1024;
  std::size_t below = 0;
  std::mutex mutex;
  runner.run(Partition::of(values.size(), kChunk, 1),
             [&](auto, std::size_t first, std::size_t end) {
               for (; first < end; first += kChunk) {
                 double kept[kChunk];
                 std::size_t size = 0;
                 std::size_t lower = 0;
                 for (const double value : values.subspan(first, std::min(kChunk, end - first))) {
                   const double magnitude = kept[size] = std::abs(value);
                   const auto is_lower = static_cast<std::size_t>(magnitude < bracket.min);
                   size += static_cast<std::size_t>(magnitude <= bracket.max) - is_lower;
                   lower += is_lower;
                 }
                 const std::scoped_lock lock(mutex);
                 found.insert(found.end(), kept, kept + size);
                 below += lower;
               }
             });
  return below;
}

}  // namespace

double median_magnitude(std::span<const double> values, std::size_t count, ParallelFor& runner) {
  for (const Range bracket : {bracket_median(values), kAllMagnitudes}) {
    std::vector<double> found;
    const std::size_t below = gather_within(bracket, values, found, runner);
    if (below > (count - 1) / 2 || below + found.size() <= count / 2) continue;
    const double upper = value_of_rank(found, count / 2 - below);
    if (count % 2 == 1) return upper;
    return std::ranges::max(std::span(found).first(count / 2 - below)) / 2 + upper / 2;
  }
  return kNan;
}

}  // namespace leastwise::detail
