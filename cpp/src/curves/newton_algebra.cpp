#include "curves/newton_algebra.hpp"

#include <algorithm>
#include <cmath>

#include "arith/scaling.hpp"

namespace leastwise::detail {
namespace {

// Multiplies by (u − root)·factor, using (u − nodes[i])·q[i] = q[i + 1] / scales[i].
void multiply_by_factor(const NewtonForm& form, std::vector<DoubleDouble>& coef, DoubleDouble root,
                        DoubleDouble factor) {
  coef.emplace_back();
  for (std::size_t i = coef.size() - 1; i-- > 0;) {
    const DoubleDouble value = coef[i] * factor;
    coef[i + 1] = coef[i + 1] + value / to_dd(form.scales[i]);
    coef[i] = normalized(value * (to_dd(form.nodes[i]) - root));
  }
}

// The derivatives of the terms q[0] to q[degree].
std::vector<std::vector<DoubleDouble>> term_derivatives(const NewtonForm& form,
                                                        std::size_t degree) {
  std::vector<std::vector<DoubleDouble>> all(degree + 1);
  for (std::size_t j = 0; j < degree; ++j) {
    multiply_by_factor(form, all[j + 1] = all[j], to_dd(form.nodes[j]), to_dd(form.scales[j]));
    all[j + 1][j] = all[j + 1][j] + to_dd(form.scales[j]);
  }
  return all;
}

}  // namespace

std::vector<DoubleDouble> newton_derivative(const NewtonForm& form,
                                            std::span<const DoubleDouble> coef) {
  const auto derivatives = term_derivatives(form, coef.size() - 1);
  std::vector<DoubleDouble> result(coef.size() - 1);
  for (std::size_t j = 1; j < coef.size(); ++j) {
    for (std::size_t i = 0; i < j; ++i) result[i] = result[i] + derivatives[j][i] * coef[j];
  }
  return result;
}

std::vector<DoubleDouble> newton_integral(const NewtonForm& form,
                                          std::span<const DoubleDouble> coef) {
  const auto derivatives = term_derivatives(form, coef.size());
  std::vector<DoubleDouble> rest(coef.begin(), coef.end());
  std::vector<DoubleDouble> result(coef.size() + 1);
  for (std::size_t j = coef.size(); j > 0; --j) {
    result[j] = rest[j - 1] / derivatives[j][j - 1];
    for (std::size_t i = 0; i < j; ++i) rest[i] = rest[i] - derivatives[j][i] * result[j];
  }
  return result;
}

void put_steep_nodes_last(std::span<double> nodes, std::span<double> scales,
                          std::span<DoubleDouble> coef) {
  if (nodes.empty()) return;
  std::vector<double> slopes;
  for (const double u : nodes) {
    double value = coef.back().hi;
    double slope = 0;
    for (std::size_t j = nodes.size(); j-- > 0;) {
      slope = (slope * (u - nodes[j]) + value) * scales[j];
      value = value * (u - nodes[j]) * scales[j] + coef[j].hi;
    }
    slopes.push_back(std::isnan(slope) ? kInfinity : std::abs(slope));
  }
  std::vector<double> sorted = slopes;
  std::ranges::sort(sorted);
  const double steep = 0x1p20 * sorted[(sorted.size() - 1) / 2];
  for (std::size_t end = nodes.size(), first = end; first-- > 0;) {
    if (slopes[first] <= steep) continue;
    for (std::size_t j = first; j + 1 < end; ++j) {
      coef[j] = coef[j] + coef[j + 1] * scaled(two_sum(nodes[j + 1], -nodes[j]), scales[j]);
      coef[j + 1] = scaled(coef[j + 1], scales[j] / scales[j + 1]);
      std::swap(nodes[j], nodes[j + 1]);
      std::swap(scales[j], scales[j + 1]);
    }
    --end;
  }
}

// Horner's rule, on polynomials in place of numbers.
std::vector<DoubleDouble> newton_rewritten(const NewtonForm& from,
                                           std::span<const DoubleDouble> coef, const NewtonForm& to,
                                           DoubleDouble slope, DoubleDouble shift) {
  std::vector<DoubleDouble> result{coef.back()};
  for (std::size_t j = coef.size() - 1; j-- > 0;) {
    multiply_by_factor(to, result, (to_dd(from.nodes[j]) - shift) / slope, slope * from.scales[j]);
    result[0] = result[0] + coef[j];
  }
  return result;
}

}  // namespace leastwise::detail
