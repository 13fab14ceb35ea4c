#include "constrained/constraints.hpp"

#include <algorithm>
#include <cmath>

#include "bases/design_tiles.hpp"
#include "leastwise/errors.hpp"
#include "solve/rank.hpp"
#include "support/format.hpp"

namespace leastwise::detail {
namespace {

// For each of the user's coefficients that may be decided, the equation which says that it is zero.
std::vector<Equation> coefficient_equations(const Solution& solution,
                                            const Constraints& constraints) {
  const std::size_t terms = solution.terms();
  std::vector<Equation> all;
  all.reserve(terms);
  for (std::size_t i = 0; i < terms; ++i) {
    const bool is_needed = constraints.through ||
                           std::ranges::count(constraints.fixed, solution.basis->user_position(i),
                                              &FixedCoefficient::term) > 0;
    all.emplace_back(is_needed ? terms : 0);
  }
  std::vector<DoubleDouble> base(terms);
  solution.add_offset(base);
  solution.add_origin(base);
  for_each_term_as_users(*solution.basis, [&](std::size_t j, auto coef, auto sizes) {
    for (std::size_t i = 0; i < terms; ++i) {
      if (sizes[i] == 0 || all[i].entries.empty()) continue;
      all[i].entries[j] = normalized(coef[i]);
      all[i].sizes[j] = sizes[i];
      if (base[j].hi == 0) continue;
      all[i].value = all[i].value - coef[i] * base[j];
      all[i].value_size += sizes[i] * std::abs(base[j].hi);
    }
  });
  return all;
}

std::vector<Equation> point_equations(const Solution& solution, const FitSpec& spec,
                                      const KnownPoints& points, ParallelFor& runner) {
  const Rows rows = spec.adapt(Rows::of(points.x, points.y, {.nan_policy = NanPolicy::kOmit}));
  if (rows.size() > kMaxRestrainedTerms)
    throw InputError(text(rows.size(), " points are more than the limit of ", kMaxRestrainedTerms));
  std::vector<Equation> all(rows.size(), Equation(0));
  for_each_tile(rows, runner, *solution.basis, 0, [&](std::size_t) {
    return [&](const Tile& tile) {
      const ScaledColumn y = solution.target(tile.y);
      for (std::size_t i = 0; i < tile.design.rows; ++i) {
        Equation& equation = all[tile.source_row(i)] = Equation(solution.terms());
        for (const DesignColumn& term : std::span(tile.design.columns, tile.design.terms)) {
          const DoubleDouble value = equation.entries[term.index] =
              normalized(Tile::value(term, i));
          // A sine or a spline can be left with rounding alone where it should vanish.
          equation.sizes[term.index] = std::max(std::abs(value.hi), solution.term_rms[term.index]);
        }
        equation.value = two_sum(y.y[i] * y.scale, -y.offset);
        equation.value_size = std::abs(y.y[i] * y.scale) + std::abs(y.offset);
      }
    };
  });
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i].entries.empty()) throw InputError(text("point ", i, " has a missing value (NaN)"));
  }
  return all;
}

class ConstraintBuilder {
 public:
  ConstraintBuilder(Solution& solution, const Constraints& constraints, Pivoting pivoting,
                    ParallelFor& runner)
      : solution_(solution),
        spec_(constraints.spec),
        runner_(runner),
        equations_(column_sizes(solution), pivoting),
        coefficients_(coefficient_equations(solution, constraints)),
        described_(solution.terms()) {
    solution.basis->describe(solution.term_rms, described_);
  }

  // From the highest power down, since each coefficient depends only on the terms from its own on.
  void fix(std::span<const FixedCoefficient> fixed) {
    solution_.pins.reserve(fixed.size());
    for (std::size_t term = solution_.terms(); term-- > 0;) {
      const std::size_t position = solution_.basis->user_position(term);
      const auto found = std::ranges::find(fixed, position, &FixedCoefficient::term);
      if (found == fixed.end()) continue;
      if (solution_.pins.size() >= 16) runner_.check_cancelled();
      Equation equation = std::move(coefficients_[term]);
      const double value = times_power_of_two(found->value, -exponent(term));
      equation.value = equation.value + to_dd(value);
      equation.value_size += std::abs(value);
      solution_.pins.push_back({term, found->value, 0});
      if (!equations_.add(std::move(equation)) ||
          equations_.rows().size() < solution_.pins.size()) {
        throw InputError(text("the coefficient of ", spec_.term_names()[position],
                              " cannot be held at ", found->value,
                              ": so far from x = 0, rounding hides it; centre x"));
      }
    }
  }

  void pass_through(const KnownPoints& points) {
    const std::size_t fixed = solution_.pins.size();
    std::vector<Equation> equations;
    try {
      equations = point_equations(solution_, spec_, points, runner_);
    } catch (const InputError& error) {
      throw InputError(text("through: ", error.what()));
    }
    for (std::size_t i = 0; i < equations.size(); ++i) {
      runner_.check_cancelled();
      if (equations_.add(std::move(equations[i]))) continue;
      throw ImpossibleConstraints(
          text("the constraints are impossible: no curve of this model passes through point ", i,
               i > 0 ? " and those before it" : "",
               fixed > 0 ? " with its coefficients within their bounds" : ""));
    }
    // As the origin does to the intercept.
    for (std::size_t term = 0; term < solution_.terms(); ++term) {
      if (std::ranges::count(solution_.pins, term, &PinnedCoefficient::term) > 0) continue;
      if (const std::optional<double> value = equations_.implied(std::move(coefficients_[term])))
        solution_.pins.push_back({term, times_power_of_two(*value, exponent(term)), 0});
    }
  }

  Equations finish() { return std::move(equations_); }

 private:
  [[nodiscard]] int exponent(std::size_t term) const {
    return solution_.y_exponent + described_[term].exponent;
  }

  Solution& solution_;
  const FitSpec& spec_;
  ParallelFor& runner_;
  Equations equations_;
  std::vector<Equation> coefficients_;
  std::vector<UserTerm> described_;
};

}  // namespace

Equations constrain(Solution& solution, const Constraints& constraints, Pivoting pivoting,
                    ParallelFor& runner) {
  if (!constraints.through && constraints.fixed.empty())
    return {std::vector(solution.terms(), 1.0), pivoting};
  ConstraintBuilder builder(solution, constraints, pivoting, runner);
  builder.fix(constraints.fixed);
  if (constraints.through) builder.pass_through(*constraints.through);
  return builder.finish();
}

}  // namespace leastwise::detail
