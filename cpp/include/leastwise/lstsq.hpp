#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "leastwise/errors.hpp"
#include "leastwise/options.hpp"
#include "leastwise/view.hpp"

namespace leastwise {

// Matrices here are stored column by column.
struct LstsqResult {
  std::vector<double> x;    // one column for each right-hand side
  std::vector<double> rss;  // one for each right-hand side
  std::size_t rank;
  // A square matrix R with RᵀR = AᵀA, and its singular values if there are only a few. More are a
  // job for LAPACK.
  std::vector<double> square_factor;
  std::vector<double> singular_values;
};

// The columns of A are dependent.
class DependentColumns : public RankError {
 public:
  DependentColumns(const RankError& error, std::vector<double> square_factor)
      : RankError(error), square_factor_(std::move(square_factor)) {}

  // As in LstsqResult. Empty if A has more columns than rows.
  [[nodiscard]] const std::vector<double>& square_factor() const noexcept { return square_factor_; }

 private:
  std::vector<double> square_factor_;
};

enum class Dependence : std::uint8_t {
  kRefuse,
  kShortest,  // gives the solution of least norm, and no `rss`
  kShortestIfPlain = kShortest,
};

// Minimises ‖A·x − b‖ for each b. One that is not finite gets NaN.
// Throws DependentColumns, or InputError if the columns of A are not finite.
[[nodiscard]] LstsqResult lstsq(const Inputs& a, std::span<const View> b,
                                const Execution& execution = {},
                                Dependence dependence = Dependence::kRefuse);

[[nodiscard]] inline LstsqResult lstsq(const Inputs& a, const View& b,
                                       const Execution& execution = {}) {
  return lstsq(a, std::span(&b, 1), execution);
}

// Likewise for a wide system, given by its transpose: the shortest x with Aᵀ·x = b.
[[nodiscard]] LstsqResult shortest_solution(const Inputs& a, std::span<const View> b,
                                            const Execution& execution = {});

// The order in which QR with pivoting takes the columns of a matrix that is given by its rows. Runs
// of `group` columns count as one, and are taken together.
[[nodiscard]] std::vector<std::size_t> pivot_columns(const Inputs& rows, std::size_t group = 1,
                                                     const Execution& execution = {});

}  // namespace leastwise
