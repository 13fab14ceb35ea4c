#include "solve/rank.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "leastwise/errors.hpp"
#include "model/terms.hpp"
#include "support/format.hpp"

namespace leastwise::detail {
namespace {

constexpr double kLeastRatio = 1e-12;
constexpr double kLeastAgainstNoise = 4e-16;

using Vector = std::vector<double>;

// The square root of the greatest eigenvalue of a product M·Mᵀ, by power iteration.
template <class Apply>
double greatest_singular_value(std::size_t size, const Apply& apply) {
  Vector vector(size);
  // No pattern in real data is orthogonal to this start.
  for (std::size_t i = 0; i < size; ++i) vector[i] = std::cos(static_cast<double>(i * i + 1));
  double norm = 0;
  for (int iteration = 0; iteration < 12; ++iteration) {
    vector = apply(std::move(vector));
    norm = std::sqrt(std::transform_reduce(vector.begin(), vector.end(), vector.begin(), 0.0));
    for (double& entry : vector) entry /= norm;
  }
  return std::sqrt(norm);
}

Vector times_each(Vector values, std::span<const double> factors) {
  std::ranges::transform(values, factors, values.begin(), std::multiplies<>());
  return values;
}

// The first term at which the scaled R⁻¹ reaches a Frobenius norm of one, or the number of terms.
std::size_t first_doubtful(const InverseR& inverse, std::span<const double> limits) {
  double squares = 0;
  for (std::size_t j = 0; j < limits.size(); ++j) {
    squares += inverse.scaled_squares(j, limits);
    if (std::isnan(squares) || squares >= 1) return j;
  }
  return limits.size();
}

// Both tests at once: terms depend if R⁻¹, with its rows scaled by the limits, has a norm of one.
struct RankLimits {
  explicit RankLimits(const Solution& of)
      : solution(of), scales(of.terms()), sizes(of.terms()), limits(of.terms()) {
    solution.basis->rank_scales(solution.term_rms, scales);
    std::ranges::transform(scales, sizes.begin(), [&](RankScale scale) {
      return scale.size > 0 ? scale.size * root_weight : 1;
    });
  }

  std::size_t first_doubtful_given(double greatest_singular) {
    for (std::size_t j = 0; j < limits.size(); ++j) {
      const double noise = scales[j].noise * root_weight;
      limits[j] = std::max(kLeastRatio * greatest_singular * sizes[j], kLeastAgainstNoise * noise);
      if (noise > 0) limits[j] = std::min(limits[j], enough * greatest_singular * noise);
    }
    return first_doubtful(solution.inverse_r, limits);
  }

  bool holds_surely() {
    return first_doubtful_given(std::sqrt(static_cast<double>(limits.size()))) == limits.size();
  }

  const Solution& solution;
  double enough = kInfinity;
  double root_weight = std::sqrt(solution.total_weight);
  std::vector<RankScale> scales;
  std::vector<double> sizes;
  std::vector<double> limits;
};

// Row `last` of R⁻¹ is a huge combination of terms that comes to almost nothing. In the user's
// terms, those take part whose coefficients stand clear of its noise.
std::vector<std::size_t> dependent_terms(const Solution& solution, std::span<const double> sizes,
                                         std::size_t last) {
  const double length = std::sqrt(solution.inverse_r.scaled_squares(last, sizes));
  const double noise = std::clamp(1e3 / length, 1e-9, 1e-3) * length;
  std::vector<DoubleDouble> coef(solution.terms());
  Vector bounds(solution.terms());
  for (std::size_t i = 0; i <= last; ++i) {
    if (std::abs(solution.inverse_r.at(last, i).hi) * sizes[i] <= noise) continue;
    coef[i] = solution.inverse_r.at(last, i);
    bounds[i] = noise / sizes[i];
  }
  solution.basis->to_user(coef, bounds, {});
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < coef.size(); ++i) {
    if (i == last || std::abs(coef[i].hi) > bounds[i]) {
      positions.push_back(solution.basis->user_position(i));
    }
  }
  std::ranges::sort(positions);
  return positions;
}

std::string complaint(const std::vector<std::size_t>& positions,
                      const std::vector<std::string>& names) {
  if (positions.size() == 1) {
    return text("the term ", names[positions[0]], " is zero on these data, to within rounding");
  }
  constexpr std::size_t kMostListed = 40;
  std::string list = names[positions[0]];
  for (std::size_t k = 1; k + 1 < positions.size(); ++k) {
    if (k <= kMostListed) list += ", " + (k < kMostListed ? names[positions[k]] : "...");
  }
  return text("the terms ", list, " and ", names[positions.back()],
              " cannot be told apart: on these data each is a combination of the others");
}

}  // namespace

void throw_too_few_values(std::span<const std::string> names, const Polynomial& polynomial,
                          std::size_t distinct) {
  const std::vector<std::string> input = input_names(names, 1);
  const char* const values = polynomial.intercept() ? "distinct value" : "distinct nonzero value";
  throw RankError(
      text(input[0], " has ", count_of(distinct, values), " where a polynomial of degree ",
           polynomial.degree(), " needs ", terms_of(polynomial), ", so the term ",
           Model(polynomial).names(input)[distinct],
           distinct == 0 ? " is zero" : " cannot be told from the lower ones"),
      distinct, {distinct});
}

void throw_too_few_rows(std::size_t rows, std::size_t terms) {
  throw RankError(text(count_of(rows, "row"), " cannot tell ", terms, " terms apart"), rows);
}

std::vector<double> column_sizes(const Solution& solution) {
  const RankLimits test(solution);
  return {test.sizes.begin(), test.sizes.end()};
}

bool is_far_from_dependent(const Solution& solution) { return RankLimits(solution).holds_surely(); }

void check_rank(const Solution& solution, const RFactor& triangle, const TermNames& names,
                double enough) {
  const std::size_t terms = solution.terms();
  RankLimits test(solution);
  test.enough = enough;
  if (test.holds_surely()) return;
  const std::span<const double> sizes = test.sizes;
  const std::span<const double> limits = test.limits;

  const double greatest = greatest_singular_value(terms, [&](const Vector& vector) {
    Vector middle(terms);
    Vector result(terms);
    triangle.for_each_entry(
        [&](auto i, auto j, double r) { middle[j] += r / sizes[j] * vector[i]; });
    triangle.for_each_entry(
        [&](auto i, auto j, double r) { result[i] += r / sizes[j] * middle[j]; });
    return result;
  });
  const std::size_t last = test.first_doubtful_given(greatest > 1 ? greatest : 1);
  if (last == terms) return;
  const InverseR& inverse = solution.inverse_r;
  const double norm = greatest_singular_value(terms, [&](Vector vector) {
    return times_each(
        inverse.times(inverse.transposed_times(times_each(std::move(vector), limits))), limits);
  });
  if (norm > 0 && norm < 1) return;  // an overflow leaves zero or NaN
  const std::vector<std::size_t> positions = dependent_terms(solution, sizes, last);
  std::vector<std::size_t> dependent{positions.back()};
  for (std::size_t j = last + 1; j < terms; ++j) {
    if (solution.term_rms[j] == 0) dependent.push_back(solution.basis->user_position(j));
  }
  throw RankError(complaint(positions, names()), positions.back(), std::move(dependent));
}

}  // namespace leastwise::detail
