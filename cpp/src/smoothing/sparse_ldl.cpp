#include "smoothing/sparse_ldl.hpp"

#include <algorithm>
#include <cmath>

namespace leastwise::detail {

// A column passes its pattern on to the first row in which it is nonzero.
SparseLdl::SparseLdl(std::size_t size,
                     const std::function<bool(std::size_t, std::size_t)>& is_nonzero)
    : size_(size), stretches_(size), entries_(size * size) {
  std::vector<bool> fills(size * size);
  for (std::size_t j = 0; j < size; ++j) {
    std::vector<Stretch>& own = stretches_[j];
    for (std::size_t i = j + 1; i < size; ++i) {
      if (!fills[j * size + i] && !is_nonzero(i, j)) continue;
      if (own.empty() || own.back().end < i) own.push_back({i, i});
      ++own.back().end;
      fills[own[0].first * size + i] = true;
    }
  }
}

void SparseLdl::add_multiple_below(std::size_t j, std::size_t least, const DoubleDouble* values,
                                   DoubleDouble factor, DoubleDouble* sums) const {
  const auto add = kernel().add_multiple_dds;
  for (const auto [first, end] : stretches_[j]) {
    const std::size_t from = std::max(first, least);
    if (from < end) add(values + from, factor, end - from, sums + from);
  }
}

std::vector<std::size_t> SparseLdl::factor(std::span<const double> floors) {
  std::vector<double> least(floors.begin(), floors.end());
  for (std::size_t j = least.size(); j < size_; ++j) least.push_back(1e-28 * at(j, j).hi);
  std::vector<std::size_t> left_out;
  std::vector<DoubleDouble> whole(size_);
  for (std::size_t j = 0; j < size_; ++j) {
    const bool is_kept = at(j, j).hi > least[j];
    if (!is_kept) left_out.push_back(j);
    at(j, j) = is_kept ? to_dd(1) / at(j, j) : DoubleDouble{};
    for_each_below(j, [&](std::size_t i) { whole[i] = std::exchange(at(i, j), {}); });
    if (!is_kept) continue;
    add_multiple_below(j, 0, whole.data(), at(j, j), &entries_[j * size_]);
    for_each_below(j, [&](std::size_t k) {
      add_multiple_below(j, k, whole.data(), -column(j)[k], &entries_[k * size_]);
    });
  }
  return left_out;
}

double SparseLdl::log_determinant() const {
  double sum = 0;
  for (std::size_t j = 0; j < size_; ++j)
    sum -= column(j)[j].hi > 0 ? std::log(column(j)[j].hi) : 0;
  return sum;
}

void SparseLdl::solve(std::span<DoubleDouble> values) const {
  for (std::size_t j = 0; j < size_; ++j)
    add_multiple_below(j, 0, column(j), -values[j], values.data());
  for (std::size_t j = size_; j-- > 0;) {
    values[j] = normalized(values[j] * column(j)[j]);
    for_each_below(j, [&](std::size_t i) { values[j] = fnma(values[j], column(j)[i], values[i]); });
  }
}

std::vector<DoubleDouble> SparseLdl::inverse_root() const {
  std::vector<DoubleDouble> root(size_ * size_);
  for (std::size_t j = size_; j-- > 0;) {
    DoubleDouble* const row = root.data() + j * size_;
    row[j] = to_dd(std::sqrt(column(j)[j].hi));
    for_each_below(j, [&](std::size_t k) {
      kernel().add_multiple_dds(&root[k * size_ + k], -column(j)[k], size_ - k, row + k);
    });
  }
  return root;
}

// The inverse is kept above the diagonal too, so that each of its columns is in one piece.
void SparseLdl::invert() {
  std::vector<DoubleDouble> own(size_);
  for (std::size_t j = size_; j-- > 0;) {
    for_each_below(j, [&](std::size_t i) { own[i] = {}; });
    for_each_below(
        j, [&](std::size_t k) { add_multiple_below(j, 0, column(k), -column(j)[k], own.data()); });
    for_each_below(j, [&](std::size_t i) {
      at(j, j) = fnma(at(j, j), at(i, j), own[i]);
      at(i, j) = entries_[i * size_ + j] = own[i];
    });
  }
}

}  // namespace leastwise::detail
