// The orthonormal terms q at given points. ‖q‖² is the leverage of a row of unit weight there, and
// the variance of the fitted curve in units of such a row's.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "bases/design_tiles.hpp"
#include "solve/solution.hpp"

namespace leastwise::detail {

inline constexpr double kSlightLoss = 8;

class OrthonormalValues {
 public:
  // Leverages may lose a factor of `max_loss` in precision, which is much quicker.
  OrthonormalValues(const Solution& solution, std::size_t capacity, double max_loss = kSlightLoss);

  // One column for each of the cell's terms, up to sign.
  void compute(const Tile& tile);
  [[nodiscard]] const double* column(std::size_t term) const { return values_.column(term); }

  // ‖q‖² for each row.
  const double* leverages(const Tile& tile);

 private:
  void move_to(std::size_t cell);
  void pack();

  const Solution& solution_;
  Layout layout_;
  std::optional<std::size_t> cell_;
  bool float64_suffices_;
  const double* square_ = nullptr;  // the cell's lower triangle
  std::vector<double> space_;
  std::vector<DoubleDouble> factor_;  // the same, packed row by row
  std::vector<DesignColumn> terms_;
  AlignedBuffer values_;
};

// Calls `visit(tile, leverages)`, from any thread.
template <class Visit>
void for_each_leverage(const Solution& solution, const Rows& points, double max_loss,
                       ParallelFor& runner, const Visit& visit) {
  for_each_tile(points, runner, *solution.basis, 0, [&](std::size_t capacity) {
    return [&, values = OrthonormalValues(solution, capacity, max_loss)](const Tile& tile) mutable {
      visit(tile, values.leverages(tile));
    };
  });
}

}  // namespace leastwise::detail
