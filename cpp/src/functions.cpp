#include "functions.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "leastwise/errors.hpp"
#include "reduce.hpp"
#include "text.hpp"

namespace leastwise::detail {
namespace {

using Table = std::vector<std::vector<double>>;  // one vector for each input

// A few usable rows from all over the data.
Table sample_rows(const Rows& rows) {
  constexpr std::size_t kSamples = 16;
  constexpr std::size_t kWindow = 256;
  RowReader reader(rows, kWindow);
  Table sample(rows.x.size());
  const std::size_t spacing = rows.size() / kSamples + 1;
  for (std::size_t first = 0; first < rows.size();) {
    const Block& block = reader.read(first, std::min({kWindow, spacing, rows.size() - first}));
    for (std::size_t input = 0; block.rows > 0 && input < sample.size(); ++input) {
      const double value = block.x[input].values[sample[input].size() % block.rows];
      sample[input].push_back(rows.axis(input).to_user(value));
    }
    first += block.rows > 0 ? spacing : std::min(kWindow, spacing);
  }
  return sample;
}

std::vector<double> values_on(const Function& function, const Table& table) {
  std::vector<const double*> x;
  for (const std::vector<double>& column : table) x.push_back(column.data());
  std::vector<double> values(table[0].size());
  function.callback()(x, values);
  return values;
}

}  // namespace

FunctionValues::FunctionValues(std::span<const Function> functions, std::size_t inputs,
                               std::size_t capacity)
    : functions_(functions) {
  if (functions.empty()) return;
  x_.resize(inputs);
  values_ = Scratch(capacity, functions.size() + inputs);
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
    functions_[f].callback()(x_, {out, block.rows});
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
                             TaskRunner& runner)
    : rows(given) {
  constexpr std::size_t kMostValues = std::size_t{1} << 20U;
  const std::size_t size = given.size();
  if (functions.empty() || given.relay != nullptr || size * functions.size() > kMostValues) return;
  values_ = Scratch(size, functions.size());
  const std::size_t block_rows =
      std::min(size, block_rows_for(given.x.size() + functions.size(), kFunctionBlockRows));
  RowReader reader(given, block_rows);
  FunctionValues found(functions, given.x.size(), block_rows);
  for (std::size_t first = 0; first < size; first += block_rows) {
    runner.checkpoint();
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
  columns_.assign(given.x.begin(), given.x.end());
  for (std::size_t f = 0; f < functions.size(); ++f) columns_.emplace_back(values_.column(f), size);
  rows.x = columns_;
  rows.function_columns = functions.size();
}

void refuse_row_mixing(std::span<const Function> functions, const Rows& rows) {
  if (functions.empty()) return;
  const Table sample = sample_rows(rows);
  const std::size_t size = sample[0].size();
  if (size == 0) return;
  // The earlier half backwards, and the later half with its last row repeated.
  std::vector<std::size_t> orders[2];
  for (std::size_t i = size / 2; i-- > 0;) orders[0].push_back(i);
  for (std::size_t i = size / 2; i <= size; ++i) orders[1].push_back(std::min(i, size - 1));

  for (const Function& function : functions) {
    const std::vector<double> together = values_on(function, sample);
    if (!std::ranges::all_of(together, [](double value) { return std::isfinite(value); })) {
      continue;  // the fit itself will name the first such row
    }
    const auto [least, most] = std::ranges::minmax(together);
    // Vectorised and scalar code may round differently.
    const double tolerance = 1e-9 * (most - least) + 1e-13 * std::max(-least, most);
    for (const std::vector<std::size_t>& order : orders) {
      if (order.empty()) continue;
      Table part(sample.size());
      for (std::size_t input = 0; input < sample.size(); ++input) {
        for (const std::size_t i : order) part[input].push_back(sample[input][i]);
      }
      const std::vector<double> apart = values_on(function, part);
      for (std::size_t k = 0; k < order.size(); ++k) {
        if (std::abs(apart[k] - together[order[k]]) <= tolerance) continue;
        throw InputError(text("basis function ", function.name(), " mixes rows: the same x gave ",
                              together[order[k]], " and then ", apart[k],
                              " among other rows, so it would predict wrongly"));
      }
    }
  }
}

}  // namespace leastwise::detail
