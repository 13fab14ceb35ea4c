// The Gram reducer, for rows that are seen only once.
//
// It keeps the Gram matrix of √W·[A | 1 | y] in double-double. The ones let the caller's functions
// and y be centred before it is known whether the model has a constant. Rows wait until they fill a
// tile, so that single ones cost neither time nor accuracy.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "bases/standardized_basis.hpp"
#include "leastwise/accumulator.hpp"
#include "solve/from_gram.hpp"
#include "stream/adaptive_basis.hpp"
#include "summaries/gram_reducer.hpp"
#include "summaries/power_sums.hpp"

namespace leastwise::detail {

// Wherever a `stats` is asked for, it holds sums of any degree over at least the same rows.
class GramStream {
 public:
  explicit GramStream(std::shared_ptr<const FitSpec> spec);
  GramStream(const GramStream& other);
  GramStream& operator=(const GramStream&) = delete;

  [[nodiscard]] BlockingPlan blocking(const Rows& rows) const;

  // Starts again with no rows, in the other's basis.
  void clear_like(const GramStream& other);

  // Throws if the model refuses a row, and changes nothing. Call it before `add`.
  void inspect(const Block& block);
  void add(const Block& block, const PowerSums& stats);
  void flush(const PowerSums& stats);

  // These need the rows flushed, the other's too.
  void merge(const GramStream& other, const PowerSums& stats);
  void serialize(Archive& archive, const PowerSums& stats);
  // In a basis with these axes. `model` is the stream's own, or a polynomial of lower degree.
  [[nodiscard]] GramSystem system(const Model& model, const AxisSource& axes,
                                  const PowerSums& stats) const;
  [[nodiscard]] NormalEquations normal_equations(const PowerSums& stats) const;

 private:
  using Change = StandardizedBasis::Change;

  // What the columns mean.
  struct ColumnBases {
    bool operator==(const ColumnBases&) const = default;

    std::shared_ptr<const AdaptiveBasis> basis;
    std::vector<Change> changes;  // of each function, then of y
    int w_exponent = 0;
  };

  // `y_step` is added to y on the way.
  static void list_change(const ColumnBases& from, const ColumnBases& to, DoubleDouble y_step,
                          std::vector<Triplet>& change);

  [[nodiscard]] std::size_t pending_columns() const {
    return spec_->inputs + function_ranges_.size() + 3;
  }
  [[nodiscard]] std::vector<Gram> cells_in(const ColumnBases& columns) const;
  const Gram& transformed(const Gram& gram);
  void cover(const PowerSums& stats);
  void load_triangles(Archive& archive);

  std::shared_ptr<const FitSpec> spec_;
  std::shared_ptr<const Basis> prototype_;  // for what does not depend on the basis
  Layout layout_;
  std::size_t capacity_;
  ColumnBases columns_;
  std::vector<Range> function_ranges_;
  GramReducer reducer_;
  double float64_roundings_ = 0;  // that rows from format 1 went through, which kept R and no Gram

  AlignedBuffer pending_;  // the inputs, the functions' values, y and the weights' two parts
  std::size_t pending_rows_ = 0;
  int pending_w_exponent_ = 0;

  // Working space, kept so that updates need not allocate.
  std::optional<FunctionValues> function_values_;
  std::vector<std::uint32_t> cells_;
  std::vector<Column> block_columns_;
  std::optional<Tiler> tiler_;
  std::shared_ptr<const AdaptiveBasis> tiler_basis_;
  ColumnBases next_columns_;
  std::vector<Triplet> change_;
  Gram spare_{0};
  std::vector<DoubleDouble> space_;
};

}  // namespace leastwise::detail
