// A fitted plane at given rows, in one read of them. That read also tells how far they lie from the
// data, which usually rules out a doubtful extrapolation.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "solution.hpp"
#include "tasks.hpp"

namespace leastwise::detail {

class PlaneValues {
 public:
  // Nothing unless the solution is a plane, in units that are far from overflow and underflow.
  static std::optional<PlaneValues> of(const Solution& solution);

  // As in evaluate.hpp, for the same solution. The first returns whether an extrapolation may be
  // doubtful.
  bool evaluate(const Solution& solution, const Rows& points, std::span<double> out,
                TaskRunner& runner) const;
  void residuals(const Solution& solution, const Rows& rows, std::span<double> out,
                 TaskRunner& runner) const;

 private:
  struct Form {
    std::vector<PlaneInput> inputs;
    Pair constant{};
    double bound = 0;  // holds up to `farthest_`
  };

  // Returns the greatest distance. Blocks that it cannot get right go to `redo(rows)`.
  template <class Redo>
  double write(const Form& form, const Rows& rows, bool adds_y, std::span<double> out,
               TaskRunner& runner, const Redo& redo) const;

  Form values_;
  Form residuals_;
  // Distances are squared, from the middle of the data, with each input's half range as its unit.
  double farthest_ = 0;
  double safe_distance_ = 0;  // within this, no leverage is doubtful
};

}  // namespace leastwise::detail
