#include "plane_values.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "bases/plane_basis.hpp"
#include "evaluate.hpp"
#include "reduce.hpp"

namespace leastwise::detail {
namespace {

// Of the bound, for each input. A smaller result would lack its last digit.
constexpr double kLeastResult = 0x1p-42;

bool is_ordinary(double value) { return std::abs(value) > 0x1p-400 && std::abs(value) < 0x1p400; }

// The orthonormal terms at a row are q + M·z, where q is at the middle and ‖z‖² is the distance.
// ‖M‖² is at most the product of its largest row sum and its largest column sum.
double safe_distance(const Solution& solution, const PlaneBasis& plane,
                     std::span<const PlaneInput> inputs) {
  const std::size_t first = solution.terms() - inputs.size();
  std::vector<Line> terms(solution.terms(), {0, -1});  // as functions of z
  for (std::size_t j = 0; j < inputs.size(); ++j) {
    const Line line = plane.line(j);
    const double slope = line.scale / inputs[j].scale;
    terms[first + j] = {slope, line.offset + slope * inputs[j].shift};
  }
  std::vector<double> column_sums(terms.size());
  double row_sum = 0;
  double middle = 0;
  for (std::size_t j = 0; j < terms.size(); ++j) {
    const double* const row = solution.orthonormal.row(j);
    double sum = 0;
    double value = 0;
    for (std::size_t i = solution.orthonormal.first(j); i <= j; ++i) {
      sum += std::abs(row[i] * terms[i].scale);
      column_sums[i] += std::abs(row[i] * terms[i].scale);
      value += row[i] * terms[i].offset;
    }
    row_sum = std::max(row_sum, sum);
    middle += value * value;
  }
  const double mean_weight = solution.total_weight / static_cast<double>(solution.rows);
  const double room = 0.99 * std::sqrt(kDoubtfulLeverage / mean_weight) - std::sqrt(middle);
  return room > 0 ? room * room / (row_sum * std::ranges::max(column_sums)) : -1;
}

// The inputs and y of one block after another, in place where they are float64.
class PlaneReader {
 public:
  PlaneReader(const Rows& rows, std::size_t capacity)
      : rows_(rows),
        width_(rows.x.size()),
        capacity_(capacity),
        is_row_major_(count_row_major(rows.x) == width_ && rows.x[0].step() != 0),
        flat_(is_row_major_ ? std::nullopt : View::flattened(rows.x)),
        columns_(is_row_major_ || flat_ ? 1 : width_) {}

  void read(std::size_t first, bool with_y, PlaneRows& block) {
    if (is_row_major_) {
      block.row_stride = rows_.x[0].step();
      columns_[0] = rows_.x[0].doubles() + static_cast<std::ptrdiff_t>(first) * block.row_stride;
    } else if (flat_) {
      block.row_stride = std::ssize(rows_.x);
      columns_[0] = read(*flat_, first * width_, block.rows * width_, 1);
    } else {
      for (std::size_t j = 0; j < width_; ++j)
        columns_[j] = read(rows_.x[j], first, block.rows, j + 1);
    }
    block.columns = columns_.data();
    block.y = with_y ? read(rows_.y, first, block.rows, 0) : nullptr;
  }

 private:
  const double* read(const View& view, std::size_t first, std::size_t count, std::size_t place) {
    if (const double* const values = view.contiguous()) return values + first;
    if (space_.empty()) space_ = Scratch(capacity_, width_ + 1);
    view.read(first, count, space_.column(place));
    return space_.column(place);
  }

  const Rows& rows_;
  std::size_t width_;
  std::size_t capacity_;
  bool is_row_major_;
  std::optional<View> flat_;  // other numbers that lie row by row
  ShortArray<const double*> columns_;
  Scratch space_;
};

}  // namespace

std::optional<PlaneValues> PlaneValues::of(const Solution& solution) {
  const auto* const plane = dynamic_cast<const PlaneBasis*>(solution.basis.get());
  const double y_scale = power_of_two(solution.y_exponent);
  if (plane == nullptr || !is_ordinary(y_scale)) return std::nullopt;
  const std::size_t width = solution.box.size();
  PlaneValues found;
  found.farthest_ = 64 * static_cast<double>(width);
  Form& form = found.values_;
  if (plane->is_full_polynomial()) form.constant = scaled(solution.coef[0], y_scale);
  double squares = 0;
  for (std::size_t j = 0; j < width; ++j) {
    const Line line = plane->line(j);
    const Pair coef = scaled(solution.coef[solution.terms() - width + j], y_scale);
    const auto [least, greatest] = solution.box[j];
    const double half = greatest > least ? greatest / 2 - least / 2 : std::abs(least);
    const PlaneInput input{scaled(coef, line.scale), 1 / half, -(least / 2 + greatest / 2) / half};
    if (!is_ordinary(line.scale) || !is_ordinary(half) ||
        !(coef.hi == 0 || is_ordinary(input.coef.hi)))
      return std::nullopt;
    form.inputs.push_back(input);
    form.constant = form.constant - coef * line.offset;
    const double reach = input.coef.hi * half;
    form.bound += std::abs(reach * input.shift) + std::abs(coef.hi * line.offset);
    squares = std::hypot(squares, reach);
  }
  form.bound += 1.01 * squares * std::sqrt(found.farthest_) + std::abs(form.constant.hi);
  found.residuals_ = form;
  for (PlaneInput& input : found.residuals_.inputs) input.coef = -input.coef;
  found.residuals_.constant = -form.constant;
  form.constant = form.constant + solution.y_origin;
  form.bound += std::abs(solution.y_origin.hi);
  found.safe_distance_ = safe_distance(solution, *plane, form.inputs);
  return is_ordinary(form.bound) ? std::optional(std::move(found)) : std::nullopt;
}

template <class Redo>
double PlaneValues::write(const Form& form, const Rows& rows, bool adds_y, std::span<double> out,
                          TaskRunner& runner, const Redo& redo) const {
  check_output_size(rows, out.size());
  const std::size_t width = form.inputs.size();
  const std::size_t block_rows = block_rows_for(2 * width, 2048);
  double distance = 0;
  std::mutex mutex;
  const auto write_part = [&](std::size_t, std::size_t first, std::size_t end) {
    PlaneReader reader(rows, std::min(block_rows, end - first));
    PlaneRows block{0, width, form.inputs.data(), nullptr, 0, nullptr, form.constant, form.bound};
    double farthest = 0;
    for (std::size_t row = first; row < end; row += block_rows) {
      if ((row - first) / block_rows % 32 == 31) runner.checkpoint();
      block.rows = std::min(block_rows, end - row);
      reader.read(row, adds_y, block);
      const PlaneExtremes found = kernel().add_plane(block, &out[row]);
      farthest = std::max(farthest, found.distance);
      if (found.distance > farthest_ || found.largest_y > 0x1p1000 ||
          found.least < kLeastResult * static_cast<double>(width) * form.bound)
        redo(rows.slice(row, block.rows));
    }
    const std::scoped_lock lock(mutex);
    distance = std::max(distance, farthest);
  };
  runner.run(Partition::of(rows.size(), block_rows, 0.4 + 0.15 * static_cast<double>(width)),
             std::ref(write_part));
  return distance;
}

bool PlaneValues::evaluate(const Solution& solution, const Rows& points, std::span<double> out,
                           TaskRunner& runner) const {
  return !(write(values_, points, false, out, runner, [&](const Rows& some) {
             const Execution alone;
             TaskRunner own(alone);
             detail::evaluate(solution, some, out.subspan(some.first_row, some.size()), own);
           }) <= safe_distance_);
}

void PlaneValues::residuals(const Solution& solution, const Rows& rows, std::span<double> out,
                            TaskRunner& runner) const {
  write(residuals_, rows, true, out, runner, [&](const Rows& some) {
    const Execution alone;
    TaskRunner own(alone);
    detail::residuals(solution, some, out.subspan(some.first_row, some.size()), own);
  });
}

}  // namespace leastwise::detail
