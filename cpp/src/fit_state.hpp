// All that a Fit holds.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "engine.hpp"
#include "leastwise/fit.hpp"

namespace leastwise::detail {

// What is being fitted, apart from the values in the rows.
struct Problem {
  static Problem of(const Rows& rows, const Model& model, const Options& options);

  // The rows as this problem reads them. Throws if they are of another kind.
  [[nodiscard]] Rows adapt(const Rows& rows) const;

  Model model;
  std::size_t inputs;
  Weighting weighting;
  Units units;
  std::vector<std::string> input_names;
  std::string response_name;
};

struct FitState : Problem, Solved {
  [[nodiscard]] Deviation residual_deviation() const;

  // What standard errors are scaled by: the residuals' deviation, unless sigma was given.
  [[nodiscard]] Deviation deviation() const;
};

}  // namespace leastwise::detail
