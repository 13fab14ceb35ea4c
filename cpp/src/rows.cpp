#include "rows.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include "leastwise/errors.hpp"
#include "text.hpp"

namespace leastwise::detail {
namespace {

std::string column_name(const Rows& rows, std::size_t column) {
  if (column < rows.input_names.size()) return rows.input_names[column];
  if (column < rows.x.size()) return rows.x.size() == 1 ? "x" : text("column ", column, " of x");
  if (column == rows.x.size()) return "y";
  return rows.weight_kind == WeightKind::kSigma ? "sigma" : "weights";
}

bool is_row_major(std::span<const View> columns) {
  for (std::size_t j = 1; j < columns.size(); ++j) {
    const double* const before = columns[j - 1].doubles();
    if (before == nullptr || columns[j].doubles() != before + 1 ||
        columns[j].step() != columns[0].step())
      return false;
  }
  return columns.size() > 1;
}

bool is_finite(const Extent& extent) {
  return std::isfinite(extent.min) && std::isfinite(extent.max) && !std::isnan(extent.sum);
}

}  // namespace

Rows Rows::of(const Inputs& x, const View& y, const Options& options) {
  Rows rows{.x = x.columns(),
            .y = y,
            .input_names = options.input_names,
            .nan_policy = options.nan_policy};
  const auto weigh_by = [&](const std::optional<View>& weights, WeightKind kind) {
    if (!weights) return;
    if (rows.weights != nullptr) throw InputError("give weights or sigma, not both");
    rows.weights = &*weights;
    rows.weight_kind = kind;
  };
  weigh_by(options.weights, WeightKind::kRelative);
  weigh_by(options.sigma, WeightKind::kSigma);
  weigh_by(options.root_weights, WeightKind::kRoot);
  const auto check_length = [&](const View& view, std::size_t column) {
    if (view.size() == y.size()) return;
    throw InputError(text("lengths differ: ", column_name(rows, column), " has ",
                          count_of(view.size(), "value"), " and y has ", y.size()));
  };
  if (rows.x.empty()) throw InputError("x has no columns");
  for (std::size_t column = 0; column < rows.x.size(); ++column) {
    check_length(rows.x[column], column);
  }
  if (rows.weights != nullptr) check_length(*rows.weights, rows.x.size() + 1);
  if (!rows.input_names.empty() && rows.input_names.size() != rows.x.size()) {
    throw InputError(text("x has ", count_of(rows.x.size(), "column"), " but ",
                          count_of(rows.input_names.size(), "name")));
  }
  if (y.size() == 0) throw InputError("x and y are empty: there are 0 rows to fit");
  return rows;
}

RowReader::RowReader(const Rows& rows, std::size_t capacity)
    : rows_(rows),
      capacity_(std::min(capacity, rows.size())),
      x_is_row_major_(is_row_major(rows.x)),
      columns_(rows.x.size() + (rows.weights == nullptr ? 1 : 2)) {}

const View& RowReader::view(std::size_t column) const {
  if (column < rows_.x.size()) return rows_.x[column];
  return column == rows_.x.size() ? rows_.y : *rows_.weights;
}

double* RowReader::buffer(std::size_t column) {
  if (buffers_.empty()) buffers_ = Scratch(capacity_, columns_.size() + 2);
  return buffers_.column(column);
}

const Block& RowReader::read(std::size_t first, std::size_t count) {
  if (x_is_row_major_) {
    const std::ptrdiff_t step = rows_.x[0].step();
    double* const out = buffer(0);
    kernel().transpose(rows_.x[0].doubles() + static_cast<std::ptrdiff_t>(first) * step, step,
                       count, rows_.x.size(), {out, nullptr, buffers_.stride()});
  }
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    if (x_is_row_major_ && column < rows_.x.size()) {
      columns_[column].values = buffer(column);
    } else if (const double* const values = view(column).contiguous()) {
      columns_[column].values = values + first;
    } else {
      view(column).read(first, count, buffer(column));
      columns_[column].values = buffer(column);
    }
  }
  block_.first_row = first;
  block_.kept = nullptr;
  const bool holds_out = rows_.held_out && *rows_.held_out - first < count;
  if (!rows_.all_usable && (!scan(count) || holds_out)) {
    count = drop_unusable_rows(first, count);
    block_.kept = kept_.data();
    if (count > 0) scan(count);
  }
  block_.rows = count;
  block_.x = std::span(columns_).first(rows_.x.size());
  block_.y = columns_[rows_.x.size()];
  if (count > 0) weigh(count);
  return block_;
}

// Finds each column's extent, and whether every row is usable.
bool RowReader::scan(std::size_t count) {
  bool usable = true;
  for (Column& column : columns_) {
    column.extent = kernel().scan(column.values, count);
    usable = usable && is_finite(column.extent);
  }
  return usable && (rows_.weights == nullptr || columns_.back().extent.min > 0);
}

std::size_t RowReader::drop_unusable_rows(std::size_t first, std::size_t count) {
  // Zero for a usable row. Arithmetic in place of branches, because gaps come at random.
  double* const flaws = buffer(columns_.size());
  std::fill_n(flaws, count, 0.0);
  for (const Column& column : columns_) {
    if (is_finite(column.extent)) continue;
    for (std::size_t i = 0; i < count; ++i) flaws[i] += 0.0 * column.values[i];
  }
  if (rows_.weights != nullptr) {
    const double* const weights = columns_.back().values;
    for (std::size_t i = 0; i < count; ++i) flaws[i] += weights[i] > 0 ? 0.0 : 1.0;
  }
  if (rows_.held_out && *rows_.held_out - first < count) flaws[*rows_.held_out - first] = 1;

  kept_.resize(2 * capacity_);
  std::uint32_t* const kept = kept_.data();
  std::uint32_t* const dropped = kept + capacity_;
  std::size_t size = 0;
  for (std::uint32_t i = 0; i < count; ++i) {
    kept[size] = dropped[i - size] = i;
    size += static_cast<std::size_t>(flaws[i] <= 0);
  }
  for (std::size_t i = 0; i < count - size; ++i) check_dropped_row(first, dropped[i]);

  for (std::size_t column = 0; column < columns_.size(); ++column) {
    const double* const source = columns_[column].values;
    double* const target = buffer(column);
    for (std::size_t i = 0; i < size; ++i) target[i] = source[kept[i]];
    columns_[column].values = target;
  }
  return size;
}

// Throws unless the row may be left out silently.
void RowReader::check_dropped_row(std::size_t first, std::size_t i) const {
  const auto refuse = [&](std::size_t column, const char* advice) {
    const double value = columns_[column].values[i];
    throw InputError(text(column_name(rows_, column), " is ",
                          std::isnan(value) ? "missing (NaN)" : text(value), " at row ", first + i,
                          advice));
  };
  if (rows_.weights != nullptr) {
    const double weight = columns_.back().values[i];
    const std::size_t last = columns_.size() - 1;
    if (rows_.weight_kind == WeightKind::kSigma && weight <= 0)
      refuse(last, "; sigma must be positive");
    if (weight < 0) refuse(last, "; weights must not be negative");
    if (weight == 0) return;
  }
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    const double value = columns_[column].values[i];
    if (std::isinf(value)) refuse(column, "; values must be finite");
    if (rows_.nan_policy == NanPolicy::kRaise && std::isnan(value)) {
      refuse(column, "; nan_policy=\"omit\" leaves such rows out");
    }
  }
}

void RowReader::weigh(std::size_t count) {
  if (rows_.weights == nullptr) {
    block_.w = {nullptr, {.min = 1, .max = 1, .sum = static_cast<double>(count)}};
    return;
  }
  block_.w = columns_.back();
  if (rows_.weight_kind == WeightKind::kRelative) return;
  // Relative to the heaviest row, whose own square may be out of range.
  const bool invert = rows_.weight_kind == WeightKind::kSigma;
  const Extent extent = kernel().scan(block_.w.values, count);
  const int exponent = exponent_above(invert ? extent.min : extent.max);
  const Columns weights{buffer(columns_.size()), buffer(columns_.size() + 1), 0};
  kernel().squares(block_.w.values, count, power_of_two(exponent), invert, weights);
  block_.w = {weights.hi, kernel().scan(weights.hi, count)};
  block_.w_low = weights.lo;
  block_.w_exponent = 2 * (invert ? -exponent : exponent);
}

}  // namespace leastwise::detail
