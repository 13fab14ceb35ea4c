#include "data/block_reader.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include "leastwise/errors.hpp"
#include "support/format.hpp"

namespace leastwise::detail {
namespace {

bool is_finite(const Extent& extent) {
  return std::isfinite(extent.min) && std::isfinite(extent.max) && !std::isnan(extent.sum);
}

}  // namespace

BlockReader::BlockReader(const Rows& rows, std::size_t capacity) { restart(rows, capacity); }

void BlockReader::restart(const Rows& rows, std::size_t capacity) {
  rows_ = &rows;
  row_major_ = count_row_major(rows.x);
  capacity = std::min(capacity, rows.size());
  if (capacity > capacity_) buffers_ = {};
  capacity_ = std::max(capacity, capacity_);
  const std::size_t count = rows.x.size() + (rows.weights == nullptr ? 1 : 2);
  if (count > few_columns_.size()) many_columns_.resize(count);
  columns_ = {count > few_columns_.size() ? many_columns_.data() : few_columns_.data(), count};
  block_.w_low = nullptr;
  block_.w_exponent = 0;
}

const View& BlockReader::view(std::size_t column) const {
  if (column < rows_->x.size()) return rows_->x[column];
  return column == rows_->x.size() ? rows_->y : *rows_->weights;
}

double* BlockReader::buffer(std::size_t column) {
  if (buffers_.empty()) buffers_ = AlignedBuffer(capacity_, rows_->x.size() + 4);
  return buffers_.column(column);
}

const Block& BlockReader::read(std::size_t first, std::size_t count) {
  const std::size_t start = block_.first_row = rows_->first_row + first;
  block_.kept = nullptr;
  block_.omitted = {};
  block_.source = rows_;
  bool holds_out = false;
  if (const std::optional<Subset>& subset = rows_->subset) {
    const bool inside = subset->first <= start && start + count <= subset->end;
    const bool outside = start >= subset->end || start + count <= subset->first;
    holds_out = subset->labels != nullptr || subset->outside != nullptr || (!inside && !outside);
    if (!holds_out && inside == subset->inverted) {
      block_.rows = 0;
      return block_;
    }
  }
  if (row_major_ > 0) {
    const std::ptrdiff_t step = rows_->x[0].step();
    double* const out = buffer(0);
    kernel().transpose(rows_->x[0].doubles() + static_cast<std::ptrdiff_t>(first) * step, step,
                       count, row_major_, {out, nullptr, buffers_.stride()});
  }
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    if (column < row_major_) {
      columns_[column].values = buffer(column);
    } else if (const double* const values = view(column).contiguous()) {
      columns_[column].values = values + first;
    } else {
      view(column).read(first, count, buffer(column));
      columns_[column].values = buffer(column);
    }
  }
  if (!rows_->all_usable && (!scan(count) || holds_out)) {
    count = drop_unusable_rows(first, count);
    block_.kept = kept_.data();
    if (count > 0) scan(count);
  }
  block_.rows = count;
  block_.x = columns_.first(rows_->x.size());
  block_.y = columns_[rows_->x.size()];
  if (count > 0) weigh(count);
  return block_;
}

// Finds each column's extent, and whether every row is usable.
bool BlockReader::scan(std::size_t count) {
  bool usable = true;
  for (Column& column : columns_) {
    // In place, since a copy would have to wait for the kernel's stores.
    new (&column.extent) Extent(kernel().scan(column.values, count));
    usable = usable && is_finite(column.extent);
  }
  return usable && (rows_->weights == nullptr || columns_.back().extent.min > 0);
}

void BlockReader::mark_excluded_rows(std::size_t first, std::span<double> flaws) const {
  const Subset& subset = *rows_->subset;
  if (subset.outside != nullptr) {
    std::ranges::fill(flaws, 1.0);
    for (std::size_t input = 0; input < rows_->x.size(); ++input) {
      const auto [least, greatest] = (*subset.outside)[input];
      const auto& [values, extent] = columns_[input];
      if (is_finite(extent) && least <= extent.min && extent.max <= greatest) continue;
      for (std::size_t i = 0; i < flaws.size(); ++i)
        flaws[i] = std::max(least - values[i], values[i] - greatest) > 0 ? 0 : flaws[i];
    }
    return;
  }
  const double member = subset.inverted ? 1 : 0;
  if (subset.labels != nullptr) {
    subset.labels->read(first, flaws.size(), flaws.data());
    for (double& flaw : flaws) flaw = flaw == subset.label ? member : 1 - member;
    return;
  }
  for (std::size_t i = 0; i < flaws.size(); ++i) {
    const std::size_t row = block_.first_row + i;
    flaws[i] = row >= subset.first && row < subset.end ? member : 1 - member;
  }
}

std::size_t BlockReader::drop_unusable_rows(std::size_t first, std::size_t count) {
  // Zero for a usable row. Arithmetic in place of branches, because gaps come at random.
  double* const flaws = buffer(columns_.size());
  std::fill_n(flaws, count, 0.0);
  if (rows_->subset) mark_excluded_rows(first, {flaws, count});
  bool may_refuse = rows_->weights != nullptr;
  for (const Column& column : columns_) {
    if (is_finite(column.extent)) continue;
    may_refuse = true;
    for (std::size_t i = 0; i < count; ++i) flaws[i] += 0.0 * column.values[i];
  }
  if (rows_->weights != nullptr) {
    const double* const weights = columns_.back().values;
    for (std::size_t i = 0; i < count; ++i) flaws[i] += weights[i] > 0 ? 0.0 : 1.0;
  }

  kept_.resize(2 * capacity_);
  std::uint32_t* const kept = kept_.data();
  std::uint32_t* const dropped = kept + capacity_;
  std::size_t size = 0;
  for (std::uint32_t i = 0; i < count; ++i) {
    kept[size] = dropped[i - size] = i;
    size += static_cast<std::size_t>(flaws[i] <= 0);
  }
  for (std::size_t i = 0; may_refuse && i < count - size; ++i) account_for_dropped_row(dropped[i]);

  for (std::size_t column = 0; column < columns_.size(); ++column) {
    const double* const source = columns_[column].values;
    double* const target = buffer(column);
    for (std::size_t i = 0; i < size; ++i) target[i] = source[kept[i]];
    columns_[column].values = target;
  }
  return size;
}

// Counts the row under its cause, or throws if it may not be left out.
void BlockReader::account_for_dropped_row(std::size_t i) {
  const auto refuse = [&](std::size_t column, const char* advice) {
    const double value = columns_[column].values[i];
    throw InputError(text(column_name(*rows_, column), " is ",
                          std::isnan(value) ? "missing (NaN)" : text(value), " at row ",
                          block_.first_row + i, advice));
  };
  if (rows_->weights != nullptr) {
    const double weight = columns_.back().values[i];
    const std::size_t last = columns_.size() - 1;
    if (rows_->weighting == Weighting::kSigma && weight <= 0)
      refuse(last, "; sigma must be positive");
    if (weight < 0) refuse(last, "; weights must not be negative");
    if (weight == 0) {
      ++block_.omitted.zero_weight;
      return;
    }
  }
  bool has_gap = false;
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    const double value = columns_[column].values[i];
    if (std::isinf(value)) refuse(column, "; values must be finite");
    if (rows_->nan_policy == NanPolicy::kRaise && std::isnan(value)) {
      refuse(column, "; nan_policy=\"omit\" leaves such rows out");
    }
    has_gap = has_gap || std::isnan(value);
  }
  if (has_gap) ++block_.omitted.missing;
}

void BlockReader::weigh(std::size_t count) {
  if (rows_->weights == nullptr) {
    block_.w = {nullptr, {.min = 1, .max = 1, .sum = static_cast<double>(count)}};
    return;
  }
  block_.w = columns_.back();
  if (rows_->weighting == Weighting::kRelative) return;
  // Relative to the heaviest row, whose own square may be out of range.
  const bool invert = rows_->weighting == Weighting::kSigma;
  const Extent extent = kernel().scan(block_.w.values, count);
  const int exponent = exponent_above(invert ? extent.min : extent.max);
  const DdMatrixView weights{buffer(columns_.size()), buffer(columns_.size() + 1), 0};
  kernel().squares(block_.w.values, count, power_of_two(exponent), invert, weights);
  block_.w = {weights.hi, kernel().scan(weights.hi, count)};
  block_.w_low = weights.lo;
  block_.w_exponent = 2 * (invert ? -exponent : exponent);
}

}  // namespace leastwise::detail
