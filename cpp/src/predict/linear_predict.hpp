// A linear model at given rows, in one read of them. That read also tells how far they lie from the
// data, which rules out a doubtful extrapolation for all of them, or for most.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "leastwise/fit.hpp"
#include "solve/solution.hpp"
#include "support/parallel_for.hpp"

namespace leastwise::detail {

class LinearPredictor {
 public:
  // Nothing unless the model is linear, in units that are far from overflow and underflow, and
  // there are enough rows, without weights.
  static std::optional<LinearPredictor> of(const Solution& solution, const Rows& rows);

  // As Fit::evaluate and Fit::residuals, for the same solution.
  Extrapolation evaluate(const Solution& solution, const Rows& points, std::span<double> out,
                         ParallelFor& runner) const;
  void residuals(const Solution& solution, const Rows& rows, std::span<double> out,
                 ParallelFor& runner) const;

 private:
  struct Form {
    std::vector<LinearInput> inputs;
    DoubleDouble constant{};
    double bound = 0;  // holds up to `farthest_`
  };

  struct Seen {
    double distance = 0;
    Extrapolation worst;  // if rows outside the data were noted
  };

  class Writer;

  Seen write(const Solution& solution, const Rows& rows, bool adds_y, bool notes_outsiders,
             std::span<double> out, ParallelFor& runner) const;

  Form values_;
  Form residuals_;
  // Distances are squared, from the middle of the data, with each input's half range as its unit.
  double farthest_ = 0;
};

}  // namespace leastwise::detail
