// The columns of a basic solution.
#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "data/rows.hpp"
#include "kernels/aligned_buffer.hpp"
#include "leastwise/lstsq.hpp"
#include "support/format.hpp"
#include "support/parallel_for.hpp"

namespace leastwise {
namespace {

using namespace detail;

// Smaller columns count as this large beside the largest, so that a small independent column still
// outranks the rounding noise of a large dependent one.
constexpr double kLeastPivotWeight = 1e-4;

class Pivoter {
 public:
  explicit Pivoter(const Rows& rows)
      : height_(rows.x.size()), width_(rows.size()), space_(width_, height_ + 2) {
    const std::size_t padded = round_up(width_, kRowPadding);
    double* const scales = row(height_ + 1);
    std::fill(squares(), scales + padded, 0.0);
    for (std::size_t i = 0; i < height_; ++i) {
      double* const values = row(i);
      rows.x[i].read(0, width_, values);
      std::fill(values + width_, values + padded, 0.0);
      for (std::size_t j = 0; j < width_; ++j)
        scales[j] = std::max(scales[j], std::abs(values[j])) + 0 * values[j];
    }
    const Extent sizes = kernel().scan(scales, width_);
    if (std::isnan(sizes.sum)) throw InputError("the matrix has a value that is not finite");
    for (std::size_t j = 0; j < width_; ++j)
      scales[j] = 1 / std::max(std::min(scales[j], kLeastPivotWeight * sizes.max), 0x1p-1022);
    for (std::size_t i = 0; i < height_; ++i) {
      double* const values = row(i);
      double* const sums = squares();
      for (std::size_t j = 0; j < width_; ++j) {
        values[j] *= scales[j];
        sums[j] += values[j] * values[j];
      }
    }
  }

  // The first of those with most left. Nothing if none has anything.
  [[nodiscard]] std::optional<std::size_t> best() const {
    const double most = kernel().scan(squares(), width_).max;
    if (most == 0) return std::nullopt;
    return static_cast<std::size_t>(std::find(squares(), squares() + width_, most) - squares());
  }

  // Takes that column out of all the others.
  void take(std::size_t column) {
    const std::size_t count = height_ - taken_;
    vector_.resize(count);
    for (std::size_t i = 0; i < count; ++i) vector_[i] = std::exchange(row(taken_ + i)[column], 0);
    const double norm = std::sqrt(squares()[column]);
    vector_[0] += std::copysign(norm, vector_[0]);
    const double scale = norm > 0 ? 1 / (std::sqrt(norm) * std::sqrt(std::abs(vector_[0]))) : 0;
    for (double& entry : vector_) entry *= scale;
    kernel().reflect_columns(vector_.data(), count, width_,
                             {row(taken_++), nullptr, space_.stride()}, squares());
  }

 private:
  [[nodiscard]] double* row(std::size_t i) const { return space_.column(i); }
  [[nodiscard]] double* squares() const { return row(height_); }

  std::size_t height_;
  std::size_t width_;
  AlignedBuffer space_;
  std::size_t taken_ = 0;
  std::vector<double> vector_;
};

}  // namespace

std::vector<std::size_t> pivot_columns(const Inputs& rows, std::size_t group,
                                       const Execution& execution) {
  const Rows matrix = Rows::of_points(rows);
  if (group == 0 || matrix.size() % group != 0 || matrix.x.size() % group != 0)
    throw InputError(text("the matrix cannot be cut into groups of ", group));
  std::vector<std::size_t> order;
  if (matrix.size() == 0) return order;
  ParallelFor runner(execution);
  Pivoter pivoter(matrix);
  for (std::optional<std::size_t> best; (best = pivoter.best());) {
    if (order.size() > 8) runner.check_cancelled();
    order.push_back(*best / group);
    if (order.size() * group == std::min(matrix.size(), matrix.x.size())) break;
    for (std::size_t k = 0; k < group; ++k) pivoter.take(order.back() * group + k);
  }
  return order;
}

}  // namespace leastwise
