#include "estimators/row_sample.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>

#include "summaries/value_sample.hpp"

namespace leastwise::detail {
namespace {

std::vector<std::uint64_t> hashes_of_rows(std::span<const View> columns) {
  std::vector<std::uint64_t> hashes(columns[0].size());
  std::array<double, 256> values{};
  for (std::size_t first = 0; first < hashes.size(); first += values.size()) {
    const std::size_t count = std::min(values.size(), hashes.size() - first);
    for (const View& column : columns) {
      column.read(first, count, values.data());
      for (std::size_t i = 0; i < count; ++i)
        hashes[first + i] = hash_of(values[i], hashes[first + i]);
    }
  }
  return hashes;
}

// Evenly spaced ranks in the order of the rows' hashes, so that a repeated row keeps its share.
// Counts of the leading bits show which few rows need sorting.
std::vector<std::size_t> choose_rows(std::span<const View> columns, std::span<const double> misfits,
                                     std::size_t size) {
  const auto for_each_usable = [&](const auto& visit) {
    for (std::size_t i = 0; i < misfits.size(); ++i) {
      if (!std::isnan(misfits[i])) visit(i);
    }
  };
  std::size_t usable = 0;
  for_each_usable([&](std::size_t) { ++usable; });
  std::vector<std::size_t> chosen;
  if (usable <= size) {
    for_each_usable([&](std::size_t i) { chosen.push_back(i); });
    return chosen;
  }
  constexpr unsigned kShift = 50;
  const std::vector<std::uint64_t> hashes = hashes_of_rows(columns);
  std::vector<std::size_t> starts((UINT64_MAX >> kShift) + 2);
  for_each_usable([&](std::size_t i) { ++starts[(hashes[i] >> kShift) + 1]; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<std::uint8_t> is_needed(starts.size());
  const auto rank = [&](std::size_t k) { return (2 * k + 1) * usable / (2 * size); };
  for (std::size_t k = 0; k < size; ++k)
    is_needed[static_cast<std::size_t>(std::ranges::upper_bound(starts, rank(k)) - starts.begin()) -
              1] = 1;
  std::vector<std::pair<std::uint64_t, std::size_t>> found;
  for_each_usable([&](std::size_t i) {
    if (is_needed[hashes[i] >> kShift] != 0) found.emplace_back(hashes[i], i);
  });
  std::ranges::sort(found);
  for (const auto& [hash, row] : found) {
    if (starts[hash >> kShift]++ == rank(chosen.size())) chosen.push_back(row);
  }
  return chosen;
}

}  // namespace

RowSample::RowSample(const Rows& all, std::span<const double> misfits, std::size_t size)
    : rows(all) {
  std::vector<View> columns(all.x.begin(), all.x.end());
  columns.push_back(all.y);
  if (all.weights != nullptr) columns.push_back(*all.weights);
  std::vector<std::vector<double>> table;
  for (const std::size_t row : choose_rows(columns, misfits, size)) {
    std::vector<double>& values = table.emplace_back(columns.size());
    for (std::size_t j = 0; j < columns.size(); ++j) columns[j].read(row, 1, &values[j]);
  }
  std::ranges::sort(table);
  columns_.resize(columns.size());
  for (std::size_t j = 0; j < columns.size(); ++j) {
    for (const std::vector<double>& values : table) columns_[j].push_back(values[j]);
    views_.emplace_back(columns_[j]);
  }
  rows.x = std::span(views_).first(all.x.size());
  rows.y = views_[all.x.size()];
  if (all.weights != nullptr) rows.weights = &views_.back();
}

}  // namespace leastwise::detail
