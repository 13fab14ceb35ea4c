#pragma once

#include <span>
#include <vector>

#include "leastwise/options.hpp"
#include "leastwise/view.hpp"

namespace leastwise {

// Matrices here are stored column by column.
struct LstsqResult {
  std::vector<double> x;       // one column for each right-hand side
  std::vector<double> rss;     // one for each right-hand side
  std::vector<double> fitted;  // A·x before x is rounded, if asked for
  // A square matrix with the singular values of A, and those values if there are only a few. More
  // are a job for LAPACK.
  std::vector<double> square_factor;
  std::vector<double> singular_values;
};

// Minimises ‖A·x − b‖ for each b. One that is not finite gets NaN.
// Throws RankError if the columns of A are dependent, and InputError if they are not finite.
[[nodiscard]] LstsqResult lstsq(const Inputs& a, std::span<const View> b,
                                const Execution& execution = {}, bool with_fitted = false);

[[nodiscard]] inline LstsqResult lstsq(const Inputs& a, const View& b,
                                       const Execution& execution = {}) {
  return lstsq(a, std::span(&b, 1), execution);
}

}  // namespace leastwise
