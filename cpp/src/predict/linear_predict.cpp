#include "predict/linear_predict.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "bases/linear_basis.hpp"
#include "data/reduce.hpp"
#include "predict/evaluate.hpp"
#include "predict/linear_reader.hpp"
#include "solve/route.hpp"

namespace leastwise::detail {
namespace {

// Of the bound, for each input. A smaller result would lack its last digit.
constexpr double kLeastResult = 0x1p-42;

bool is_ordinary(double value) { return std::abs(value) > 0x1p-400 && std::abs(value) < 0x1p400; }

// The orthonormal terms at a row are q + M·z, where q is at the middle and ‖z‖² is the distance.
// ‖M‖² is at most the product of its largest row sum and its largest column sum.
// Within the distance that this returns, no leverage is doubtful.
double safe_distance(const Solution& solution, std::span<const LinearInput> inputs) {
  const auto& linear = dynamic_cast<const LinearBasis&>(*solution.basis);
  const std::size_t first = solution.terms() - inputs.size();
  std::vector<Line> terms(solution.terms(), {0, -1});  // as functions of z
  for (std::size_t j = 0; j < inputs.size(); ++j) {
    const Line line = linear.line(j);
    const double slope = line.scale / inputs[j].scale;
    terms[first + j] = {slope, line.offset + slope * inputs[j].shift};
  }
  std::vector<double> column_sums(terms.size());
  double row_sum = 0;
  double middle = 0;
  for (std::size_t j = 0; j < terms.size(); ++j) {
    const double* const row = solution.inverse_r.row(j);
    double sum = 0;
    double value = 0;
    for (std::size_t i = solution.inverse_r.first(j); i <= j; ++i) {
      sum += std::abs(row[i] * terms[i].scale);
      column_sums[i] += std::abs(row[i] * terms[i].scale);
      value += row[i] * terms[i].offset;
    }
    row_sum = std::max(row_sum, sum);
    middle += value * value;
  }
  const double room =
      0.99 * std::sqrt(kDoubtfulLeverage / solution.mean_weight()) - std::sqrt(middle);
  return room > 0 ? room * room / (row_sum * std::ranges::max(column_sums)) : -1;
}

}  // namespace

std::optional<LinearPredictor> LinearPredictor::of(const Solution& solution, const Rows& rows) {
  if (rows.weights != nullptr || !predicts_directly(rows.size())) return std::nullopt;
  const auto* const linear = dynamic_cast<const LinearBasis*>(solution.basis.get());
  const double y_scale = power_of_two(solution.y_exponent);
  if (linear == nullptr || !is_ordinary(y_scale)) return std::nullopt;
  const std::size_t width = solution.box.size();
  LinearPredictor found;
  found.farthest_ = 64 * static_cast<double>(width);
  Form& form = found.values_;
  if (linear->is_full_polynomial()) form.constant = scaled(solution.coef[0], y_scale);
  double squares = 0;
  for (std::size_t j = 0; j < width; ++j) {
    const Line line = linear->line(j);
    const DoubleDouble coef = scaled(solution.coef[solution.terms() - width + j], y_scale);
    const auto [least, greatest] = solution.box[j];
    // Any other value of an input that never varied is far away.
    const double half =
        greatest > least ? greatest / 2 - least / 2 : power_of_two(exponent_above(least) - 60);
    const LinearInput input{scaled(coef, line.scale), 1 / half, -(least / 2 + greatest / 2) / half};
    if (!is_ordinary(line.scale) || !is_ordinary(half) ||
        !(coef.hi == 0 || is_ordinary(input.coef.hi)))
      return std::nullopt;
    form.inputs.push_back(input);
    form.constant = form.constant - coef * line.offset;
    const double max_abs = input.coef.hi * half;
    form.bound += std::abs(max_abs * input.shift) + std::abs(coef.hi * line.offset);
    squares = std::hypot(squares, max_abs);
  }
  form.bound += 1.01 * squares * std::sqrt(found.farthest_) + std::abs(form.constant.hi);
  found.residuals_ = form;
  for (LinearInput& input : found.residuals_.inputs) input.coef = -input.coef;
  found.residuals_.constant = -form.constant;
  form.constant = form.constant + solution.y_origin;
  form.bound += std::abs(solution.y_origin.hi);
  return is_ordinary(form.bound) ? std::optional(std::move(found)) : std::nullopt;
}

// Writes one part of the rows.
class LinearPredictor::Writer {
 public:
  // With `notes_outsiders`, distances are those of each row's farthest input.
  Writer(const LinearPredictor& linear, const Solution& solution, const Rows& rows,
         std::size_t capacity, bool adds_y, bool notes_outsiders)
      : solution_(solution),
        rows_(rows),
        adds_y_(adds_y),
        reader_(rows, capacity),
        limit_(linear.farthest_ / static_cast<double>(notes_outsiders ? rows.x.size() : 1)),
        distances_(notes_outsiders ? AlignedBuffer(capacity, 1) : AlignedBuffer()) {
    const Form& form = adds_y ? linear.residuals_ : linear.values_;
    block_ = {
        0,          rows.x.size(),       form.inputs.data(), nullptr, 0, nullptr, form.constant,
        form.bound, distances_.column(0)};
  }

  // Returns the greatest distance.
  double write(std::size_t first, std::span<double> out) {
    block_.rows = out.size();
    reader_.read(first, adds_y_, block_);
    const LinearExtremes found = kernel().add_linear(block_, out.data());
    // The general route also applies the rules for rows, to a block with a gap or an infinity.
    if (found.has_nan || found.distance > limit_ || found.largest_y > 0x1p1000 ||
        found.least < kLeastResult * static_cast<double>(block_.width) * block_.bound) {
      ParallelFor alone(execution_);
      const Rows some = rows_.slice(first, out.size());
      adds_y_ ? residuals_by_tiles(solution_, some, out, alone)
              : void(detail::evaluate(solution_, some, out, alone));
    }
    if (!distances_.empty() && found.distance > 1) note_outsiders(first);
    return found.distance;
  }

  // Of the rows that were noted.
  Extrapolation worst() {
    if (noted_.empty()) return worst_;
    const Inputs points = Inputs::row_major(values_.data(), noted_.size(), block_.width);
    ParallelFor alone(execution_);
    const Extrapolation found =
        worst_extrapolation(solution_, Rows::of_points(points), true, alone);
    if (found.leverage > worst_.leverage) worst_ = {noted_[found.row], found.leverage};
    noted_.clear();
    values_.clear();
    return worst_;
  }

 private:
  void note_outsiders(std::size_t first) {
    const double* const distances = distances_.column(0);
    for (std::size_t i = 0, rows = block_.rows; i < rows; ++i) {
      if (!(distances[i] > 1)) [[likely]]
        continue;
      noted_.push_back(first + i);
      const std::ptrdiff_t start = static_cast<std::ptrdiff_t>(i) * block_.row_stride;
      for (std::size_t j = 0; j < block_.width; ++j)
        values_.push_back(block_.row_stride == 0 ? block_.columns[j][i]
                                                 : (block_.columns[0] + start)[j]);
    }
    if (values_.size() > 8192) worst();
  }

  const Solution& solution_;
  const Rows& rows_;
  const Execution execution_;
  bool adds_y_;
  LinearReader reader_;
  double limit_;  // on the distance, for the bound to hold
  AlignedBuffer distances_;
  LinearRows block_{};
  std::vector<std::size_t> noted_;
  std::vector<double> values_;  // of those rows
  Extrapolation worst_;
};

LinearPredictor::Seen LinearPredictor::write(const Solution& solution, const Rows& rows,
                                             bool adds_y, bool notes_outsiders,
                                             std::span<double> out, ParallelFor& runner) const {
  check_output_size(rows, out.size());
  const std::size_t block_rows = block_rows_for(2 * rows.x.size(), 2048);
  Seen seen;
  std::mutex mutex;
  const auto write_part = [&](std::size_t, std::size_t first, std::size_t end) {
    Writer writer(*this, solution, rows, std::min(block_rows, end - first), adds_y,
                  notes_outsiders);
    double distance = 0;
    for (std::size_t row = first; row < end; row += block_rows) {
      if ((row - first) / block_rows % 32 == 31) runner.check_cancelled();
      distance =
          std::max(distance, writer.write(row, out.subspan(row, std::min(block_rows, end - row))));
    }
    const Extrapolation worst = writer.worst();
    const std::scoped_lock lock(mutex);
    seen = {std::max(seen.distance, distance), worse(seen.worst, worst)};
  };
  runner.run(
      Partition::of(rows.size(), block_rows, 0.4 + 0.15 * static_cast<double>(rows.x.size())),
      std::ref(write_part));
  return seen;
}

Extrapolation LinearPredictor::evaluate(const Solution& solution, const Rows& points,
                                        std::span<double> out, ParallelFor& runner) const {
  const double safe = safe_distance(solution, values_.inputs);
  // Where inputs are correlated, distance says little even of rows among the data.
  if (!(safe > 2 + static_cast<double>(points.x.size()) / 4))
    return write(solution, points, false, true, out, runner).worst;
  if (write(solution, points, false, false, out, runner).distance <= safe) return {};
  return worst_extrapolation(solution, points, true, runner);
}

void LinearPredictor::residuals(const Solution& solution, const Rows& rows, std::span<double> out,
                                ParallelFor& runner) const {
  write(solution, rows, true, false, out, runner);
}

}  // namespace leastwise::detail
