#include "constrained/equality_constraints.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace leastwise::detail {
namespace {

// What is left of a true zero, beside the size of all that went into it.
constexpr double kEliminationNoise = 0x1p-94;

}  // namespace

Equations::Equations(std::vector<double> norms, Pivoting pivoting)
    : norms_(std::move(norms)), pivoting_(pivoting) {
  rows_.reserve(std::min<std::size_t>(norms_.size(), 8));
}

std::vector<DoubleDouble> Equations::eliminate(Equation& equation) const {
  std::vector<DoubleDouble> shares;
  shares.reserve(rows_.size());
  for (const Row& row : rows_) {
    const DoubleDouble share = shares.emplace_back(equation.entries[row.pivot]);
    const double share_size = equation.sizes[row.pivot];
    if (share_size == 0) continue;
    for (std::size_t j = row.first; j < row.end; ++j) {
      if (row.sizes[j] == 0) continue;
      equation.entries[j] = equation.entries[j] - row.entries[j] * share;
      // The largest source stands for all, since a sum would grow far faster than errors do.
      equation.sizes[j] = std::max({equation.sizes[j], row.sizes[j] * std::abs(share.hi),
                                    std::abs(row.entries[j].hi) * share_size});
    }
    equation.value = equation.value - row.value * share;
    equation.value_size = std::max(equation.value_size, row.value_size * std::abs(share.hi));
    equation.entries[row.pivot] = {};
    equation.sizes[row.pivot] = 0;
  }
  return shares;
}

std::optional<std::size_t> Equations::choose_pivot(const Equation& equation) const {
  std::optional<std::size_t> pivot;
  double largest = 0;
  for (std::size_t j = 0; j < norms_.size(); ++j) {
    const double size = std::abs(equation.entries[j].hi);
    if (size <= kEliminationNoise * equation.sizes[j] || size / norms_[j] <= largest) continue;
    if (pivoting_ == Pivoting::kFirst) return j;
    largest = size / norms_[j];
    pivot = j;
  }
  return pivot;
}

bool Equations::add(Equation equation) {
  std::vector<DoubleDouble> shares = eliminate(equation);
  const std::optional<std::size_t> pivot = choose_pivot(equation);
  // The values were rounded to float64, so three points on one line seldom agree exactly.
  if (!pivot) return std::abs(equation.value.hi) <= 16 * kRoundoff * equation.value_size;
  const DoubleDouble divisor = equation.entries[*pivot];
  std::size_t first = *pivot;
  std::size_t end = 0;
  for (std::size_t j = 0; j < norms_.size(); ++j) {
    if (equation.sizes[j] == 0 && equation.entries[j].hi == 0) continue;
    first = std::min(first, j);
    end = j + 1;
    const bool is_noise = pivoting_ == Pivoting::kFirst && j < *pivot;
    equation.entries[j] = is_noise ? DoubleDouble{} : equation.entries[j] / divisor;
    equation.sizes[j] /= std::abs(divisor.hi);
    growth_ = std::max(growth_, equation.sizes[j] / norms_[j] * norms_[*pivot]);
  }
  equation.value = equation.value / divisor;
  equation.value_size /= std::abs(divisor.hi);
  rows_.push_back({std::move(equation), *pivot, first, end, divisor, std::move(shares)});
  return true;
}

std::optional<double> Equations::implied(Equation equation) const {
  eliminate(equation);
  if (choose_pivot(equation)) return std::nullopt;
  const double value = -rounded(equation.value);
  return std::abs(value) <= kEliminationNoise * equation.value_size ? 0 : value;
}

void Equations::enforce(std::span<DoubleDouble> coef, bool is_direction) const {
  for (std::size_t i = rows_.size(); i-- > 0;) {
    const Row& row = rows_[i];
    DoubleDouble rest = is_direction ? DoubleDouble{} : row.value;
    for (std::size_t j = row.first; j < row.end; ++j) {
      if (row.entries[j].hi != 0 && j != row.pivot) rest = rest - row.entries[j] * coef[j];
    }
    coef[row.pivot] = rest;
  }
}

std::vector<DoubleDouble> Equations::project(std::span<DoubleDouble> gradient) const {
  Equation rest(gradient.size());
  std::ranges::copy(gradient, rest.entries.begin());
  std::ranges::fill(rest.sizes, 1.0);
  std::vector<DoubleDouble> multipliers = eliminate(rest);
  std::ranges::copy(rest.entries, gradient.begin());
  for (std::size_t i = rows_.size(); i-- > 0;) {
    multipliers[i] = multipliers[i] / rows_[i].divisor;
    for (std::size_t k = 0; k < i; ++k) {
      if (rows_[i].shares[k].hi != 0)
        multipliers[k] = multipliers[k] - rows_[i].shares[k] * multipliers[i];
    }
  }
  return multipliers;
}

}  // namespace leastwise::detail
