#include "estimators/trimmed_squares.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "leastwise/errors.hpp"
#include "summaries/value_sample.hpp"
#include "support/iota.hpp"

namespace leastwise::detail {
namespace {

// With more terms, a random subset is too unlikely to be free of outliers.
constexpr std::size_t kMostTermsForSubsets = 12;
constexpr std::size_t kSubsets = 16;
constexpr int kMostConcentrations = 8;

double nth_least(std::vector<double> values, std::size_t rank) {
  std::ranges::nth_element(values, values.begin() + static_cast<std::ptrdiff_t>(rank));
  return values[rank];
}

class HalfSearch {
 public:
  HalfSearch(ReweightedRows& data, const SolveRows& solve, std::span<const std::uint8_t> is_remote,
             std::size_t terms)
      : data_(data),
        solve_(solve),
        is_remote_(is_remote),
        half_((is_remote.size() + terms + 1) / 2) {}

  // From the rows that have a share now, goes on to the half that lies closest to their fit.
  void concentrate(int steps) {
    for (int step = 0; step < steps; ++step) {
      data_.measure(fit_members(data_, solve_));
      if (!choose_closest()) return;
    }
  }

  // The same from just enough rows to decide the curve, if these do.
  void try_subset() {
    try {
      data_.measure(data_.fit(solve_).solution);
    } catch (const RankError&) {
      return;
    }
    choose_closest();
    concentrate(1);
  }

  std::vector<double> best_shares;

 private:
  // Returns whether that changed the rows. A remote row could bend the curve to itself, so it comes
  // last.
  bool choose_closest() {
    std::vector<double> sizes(is_remote_.size());
    for (std::size_t i = 0; i < sizes.size(); ++i)
      sizes[i] = is_remote_[i] == 0 && std::isfinite(data_.misfits[i]) ? std::abs(data_.misfits[i])
                                                                       : kInfinity;
    const double limit = nth_least(sizes, half_ - 1);
    bool has_changed = false;
    auto squares = static_cast<double>(half_);
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      const double share = sizes[i] <= limit ? 1 : 0;
      has_changed = std::exchange(data_.shares[i], share) != share || has_changed;
      if (sizes[i] < limit) squares -= 1 - (sizes[i] / limit) * (sizes[i] / limit);
    }
    const double norm = limit * std::sqrt(squares);
    // Between equals, the earlier stays, whatever rounding says.
    if (best_shares.empty() || norm < (1 - 1e-9) * least_norm_) {
      least_norm_ = norm;
      best_shares = data_.shares;
    }
    return has_changed;
  }

  ReweightedRows& data_;
  const SolveRows& solve_;
  std::span<const std::uint8_t> is_remote_;
  std::size_t half_;
  double least_norm_ = kInfinity;
};

}  // namespace

std::vector<std::uint8_t> remote_rows(const Rows& rows) {
  std::vector<std::uint8_t> is_remote(rows.size());
  for (const View& column : rows.x) {
    const std::vector<double> values = read_all(column);
    const std::size_t tail = values.size() / 5;
    const double lower = nth_least(values, tail);
    const double upper = nth_least(values, values.size() - 1 - tail);
    const double reach = upper > lower ? 1.5 * (upper - lower) : kInfinity;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (values[i] < lower - reach || values[i] > upper + reach) is_remote[i] = 1;
    }
  }
  return is_remote;
}

Solution fit_members(ReweightedRows& data, const SolveRows& solve) {
  try {
    return data.fit(solve).solution;
  } catch (const RankError&) {
    const std::vector<double> members = data.shares;
    double nearest = kInfinity;
    for (std::size_t i = 0; i < members.size(); ++i) {
      if (members[i] == 0 && std::abs(data.misfits[i]) > 0)
        nearest = std::min(nearest, std::abs(data.misfits[i]));
    }
    for (std::size_t i = 0; i < members.size(); ++i) {
      const double size = std::abs(data.misfits[i]);
      if (members[i] == 0 && !std::isnan(size))
        data.shares[i] = 0x1p-26 * (size > nearest ? nearest / size : 1);
    }
    Solution solution = data.fit(solve).solution;
    data.shares = members;
    return solution;
  }
}

Solution fit_best_half(ReweightedRows& data, const SolveRows& solve,
                       std::span<const std::uint8_t> is_remote, std::size_t terms) {
  HalfSearch search(data, solve, is_remote, terms);
  std::vector<std::size_t> pool = iota(is_remote.size());
  std::erase_if(pool, [&](std::size_t row) { return is_remote[row] != 0; });
  std::ranges::transform(is_remote, data.shares.begin(),
                         [](std::uint8_t flag) { return 1.0 - flag; });
  search.concentrate(3);
  const bool draws = terms > 0 && terms <= kMostTermsForSubsets && pool.size() > terms;
  for (std::size_t subset = 0; draws && subset < kSubsets; ++subset) {
    std::ranges::fill(data.shares, 0.0);
    for (std::size_t k = 0; k < terms; ++k) {
      std::swap(pool[k], pool[k + hash_of(static_cast<double>(k), subset) % (pool.size() - k)]);
      data.shares[pool[k]] = 1;
    }
    search.try_subset();
  }
  data.shares = search.best_shares;
  search.concentrate(kMostConcentrations);
  data.shares = search.best_shares;
  return fit_members(data, solve);
}

}  // namespace leastwise::detail
