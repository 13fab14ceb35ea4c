// Calls the caller's own basis functions, and checks what they return.
#pragma once

#include <span>
#include <vector>

#include "data/block_reader.hpp"
#include "leastwise/model.hpp"
#include "support/parallel_for.hpp"

namespace leastwise::detail {

// Python's functions need long blocks to hide the cost of a call.
inline constexpr std::size_t kFunctionBlockRows = 8192;

class FunctionValues {
 public:
  FunctionValues(std::span<const Function> functions, std::size_t inputs, std::size_t capacity);

  // Throws if a value is not finite.
  void compute(const Block& block);

  [[nodiscard]] const double* column(std::size_t function) const {
    return values_.column(function);
  }

 private:
  std::span<const Function> functions_;
  std::vector<const double*> x_;  // in the user's units
  AlignedBuffer values_;          // then room for x
};

// Rows with the functions' values beside x, if those are few enough to keep. Each pass would
// otherwise call the functions again. It refuses functions that mix rows.
class TabulatedRows {
 public:
  TabulatedRows(const Rows& given, std::span<const Function> functions, ParallelFor& runner);
  TabulatedRows(const TabulatedRows&) = delete;
  TabulatedRows& operator=(const TabulatedRows&) = delete;

  Rows rows;

 private:
  void tabulate(const Rows& given, std::span<const Function> functions, ParallelFor& runner);

  AlignedBuffer values_;
  std::vector<View> columns_;
};

// A function that mixes rows, such as x − mean(x), would predict wrongly. This tries a few rows
// again, in different company, and throws if their values change.
void check_elementwise(std::span<const Function> functions, const Rows& rows);

}  // namespace leastwise::detail
