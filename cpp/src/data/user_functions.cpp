#include "data/user_functions.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "data/reduce.hpp"
#include "leastwise/errors.hpp"
#include "support/format.hpp"

namespace leastwise::detail {
namespace {

constexpr std::size_t kSamples = 16;

// A few usable rows from all over the data, and other arrangements of them: the earlier half
// backwards, the later half with its last row repeated, and two extreme rows each by itself.
class ElementwiseProbe {
 public:
  explicit ElementwiseProbe(const Rows& rows)
      : inputs_(rows.x.size() - rows.function_columns),
        has_values_(rows.function_columns > 0),
        space_(2 * kSamples + 9, rows.x.size() + 1),
        x_(inputs_) {
    constexpr std::size_t kWindow = 256;
    if (rows.size() == 0) return;
    BlockReader reader(rows, kWindow);
    const auto keep = [&](const Block& block, std::size_t i) {
      for (std::size_t j = 0; j < block.x.size(); ++j) {
        const double value = block.x[j].values[i];
        space_.column(j)[size_] = j < inputs_ ? rows.axis(j).to_user(value) : value;
      }
      ++size_;
    };
    const Block& head = reader.read(0, std::min(kWindow, rows.size()));
    if (head.rows > 0) {
      const std::span x(head.x[0].values, head.rows);
      const auto [least, greatest] = std::ranges::minmax_element(x);
      for (const auto row : {least, greatest})
        keep(head, static_cast<std::size_t>(row - x.begin()));
    }
    for (std::size_t i = 0; rows.size() <= kWindow && i < head.rows; i += head.rows / kSamples + 1)
      keep(head, i);
    const std::size_t spacing = rows.size() / kSamples + 1;
    for (std::size_t first = 0; rows.size() > kWindow && first < rows.size();) {
      const Block& block = reader.read(first, std::min({kWindow, spacing, rows.size() - first}));
      if (block.rows > 0) keep(block, size_ % block.rows);
      first += block.rows > 0 ? spacing : std::min(kWindow, spacing);
    }
    for (std::size_t input = 0; input < inputs_; ++input) {
      double* const values = space_.column(input);
      for (std::size_t k = 0; size_ > 0 && k < size_ + 5; ++k)
        values[size_ + k] = values[source(k)];
    }
  }

  void run(const Function& function, std::size_t index) {
    if (size_ == 0) return;
    double* const together = space_.column(inputs_ + (has_values_ ? index : 0));
    const auto call = [&](std::size_t first, std::size_t count) {
      for (std::size_t input = 0; input < inputs_; ++input)
        x_[input] = space_.column(input) + first;
      if (count > 0) function(x_, {together + first, count});
    };
    if (!has_values_) call(0, size_);
    const Extent extent = kernel().scan(together, size_);
    // The fit itself will name the first row whose value is not finite.
    if (!std::all_of(together, together + size_, [](double value) { return std::isfinite(value); }))
      return;
    // Vectorised and scalar code may round differently.
    const double tolerance =
        1e-9 * extent.max - 1e-9 * extent.min + 1e-13 * std::max(-extent.min, extent.max);
    std::size_t k = 0;
    for (const std::size_t end : {size_ / 2, size_ + 1, size_ + 3, size_ + 5}) {
      call(size_ + k, end - k);
      for (; k < end; ++k) {
        if (std::abs(together[size_ + k] - together[source(k)]) <= tolerance) continue;
        throw InputError(text("basis function ", function.name(), " mixes rows: the same x gave ",
                              together[source(k)], " and then ", together[size_ + k],
                              " among other rows, so it would predict wrongly"));
      }
    }
  }

 private:
  [[nodiscard]] std::size_t source(std::size_t k) const {
    if (k > size_) return std::min((k - size_ - 1) / 2, size_ - 1);
    return k < size_ / 2 ? size_ / 2 - 1 - k : std::min(k, size_ - 1);
  }

  std::size_t inputs_;
  bool has_values_;
  std::size_t size_ = 0;
  AlignedBuffer space_;  // each column has the sample, and then its arrangements
  std::vector<const double*> x_;
};

}  // namespace

FunctionValues::FunctionValues(std::span<const Function> functions, std::size_t inputs,
                               std::size_t capacity)
    : functions_(functions) {
  if (functions.empty()) return;
  x_.resize(inputs);
  values_ = AlignedBuffer(capacity, functions.size() + inputs);
}

void FunctionValues::compute(const Block& block) {
  for (std::size_t input = 0; input < x_.size(); ++input) {
    x_[input] = block.x[input].values;
    const Axis axis = block.source->axis(input);
    if (axis == Axis{}) continue;
    double* const converted = values_.column(functions_.size() + input);
    for (std::size_t i = 0; i < block.rows; ++i) converted[i] = axis.to_user(x_[input][i]);
    x_[input] = converted;
  }
  for (std::size_t f = 0; f < functions_.size(); ++f) {
    double* const out = values_.column(f);
    functions_[f](x_, {out, block.rows});
    if (std::isfinite(kernel().scan(out, block.rows).sum)) continue;
    for (std::size_t i = 0; i < block.rows; ++i) {
      if (std::isfinite(out[i])) continue;
      std::string point;
      for (const double* const input : x_) point += text(point.empty() ? "" : ", ", input[i]);
      throw InputError(text("basis function ", functions_[f].name(), " returned ",
                            std::isnan(out[i]) ? "NaN" : text(out[i]), " at row ",
                            block.source_row(i), ", where x is ", point));
    }
  }
}

TabulatedRows::TabulatedRows(const Rows& given, std::span<const Function> functions,
                             ParallelFor& runner)
    : rows(given) {
  constexpr std::size_t kMostValues = std::size_t{1} << 20U;
  if (functions.empty()) return;
  if (given.relay == nullptr && given.size() * functions.size() <= kMostValues)
    tabulate(given, functions, runner);
  check_elementwise(functions, rows);
}

void TabulatedRows::tabulate(const Rows& given, std::span<const Function> functions,
                             ParallelFor& runner) {
  const std::size_t size = given.size();
  values_ = AlignedBuffer(size, functions.size());
  const std::size_t block_rows =
      std::min(size, block_rows_for(given.x.size() + functions.size(), kFunctionBlockRows));
  BlockReader reader(given, block_rows);
  FunctionValues found(functions, given.x.size(), block_rows);
  for (std::size_t first = 0; first < size; first += block_rows) {
    if (first > 0) runner.check_cancelled();
    const std::size_t count = std::min(block_rows, size - first);
    const Block& block = reader.read(first, count);
    if (block.rows > 0) found.compute(block);
    for (std::size_t f = 0; f < functions.size(); ++f) {
      double* const out = values_.column(f);
      if (block.rows == count) {
        std::copy_n(found.column(f), count, out + first);
        continue;
      }
      std::fill_n(out + first, count, 0.0);
      for (std::size_t i = 0; i < block.rows; ++i) out[block.source_row(i)] = found.column(f)[i];
    }
  }
  columns_.reserve(given.x.size() + functions.size());
  columns_.assign(given.x.begin(), given.x.end());
  for (std::size_t f = 0; f < functions.size(); ++f) columns_.emplace_back(values_.column(f), size);
  rows.x = columns_;
  rows.function_columns = functions.size();
}

void check_elementwise(std::span<const Function> functions, const Rows& rows) {
  if (functions.empty()) return;
  ElementwiseProbe probe(rows);
  for (std::size_t f = 0; f < functions.size(); ++f) probe.run(functions[f], f);
}

}  // namespace leastwise::detail
