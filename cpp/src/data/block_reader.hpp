// The rules for rows. Every pass reads through a BlockReader, so reducers see only blocks of finite
// float64 values with positive weights.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "arith/scaling.hpp"
#include "data/rows.hpp"
#include "kernels/aligned_buffer.hpp"
#include "kernels/kernel_table.hpp"

namespace leastwise::detail {

struct Column {
  const double* values;
  Extent extent;  // unknown if Rows::all_usable
};

struct Block {
  // The weights in units of 2^exponent.
  [[nodiscard]] Weights weights_in(int exponent) const {
    return {w.values, w_low, power_of_two(w_exponent - exponent)};
  }

  // Where the block's i-th row stands in the caller's data.
  [[nodiscard]] std::size_t source_row(std::size_t i) const {
    return first_row + (kept == nullptr ? i : kept[i]);
  }

  std::size_t rows = 0;
  Omitted omitted = {};
  std::span<const Column> x;
  Column y{};
  Column w{};  // null values where every weight is one
  const double* w_low = nullptr;
  int w_exponent = 0;  // the true weights are w·2^w_exponent
  std::size_t first_row = 0;
  const std::uint32_t* kept = nullptr;
  const Rows* source = nullptr;
};

class BlockReader {
 public:
  BlockReader() = default;
  BlockReader(const BlockReader&) = delete;
  BlockReader& operator=(const BlockReader&) = delete;
  BlockReader(const Rows& rows, std::size_t capacity);

  // Turns to other rows with as many inputs, and keeps its buffers.
  void restart(const Rows& rows, std::size_t capacity);

  // The usable rows among `count` from `first`, valid until the next read. There may be none.
  const Block& read(std::size_t first, std::size_t count);

 private:
  [[nodiscard]] const View& view(std::size_t column) const;
  double* buffer(std::size_t column);
  bool scan(std::size_t count);
  void mark_excluded_rows(std::size_t first, std::span<double> flaws) const;
  std::size_t drop_unusable_rows(std::size_t first, std::size_t count);
  void account_for_dropped_row(std::size_t i);
  void weigh(std::size_t count);

  const Rows* rows_ = nullptr;
  std::size_t capacity_ = 0;
  std::size_t row_major_ = 0;  // so many of the first inputs
  std::span<Column> columns_;  // x, then y, then any weights
  std::array<Column, 4> few_columns_;
  std::vector<Column> many_columns_;
  AlignedBuffer buffers_;
  std::vector<std::uint32_t> kept_;
  Block block_;
};

}  // namespace leastwise::detail
