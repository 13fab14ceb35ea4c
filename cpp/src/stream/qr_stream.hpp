// The QR reducer, for rows that are seen only once.
//
// It keeps the triangle of √W·[A | 1 | y]. The ones let the caller's functions and y be centred
// before it is known whether the model has a constant. Rows wait until they fill a tile, so that
// single ones cost neither time nor accuracy.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "bases/standardized_basis.hpp"
#include "leastwise/accumulator.hpp"
#include "solve/from_qr.hpp"
#include "stream/adaptive_basis.hpp"
#include "summaries/power_sums.hpp"
#include "summaries/qr_reducer.hpp"

namespace leastwise::detail {

// Wherever a `stats` is asked for, it holds sums of any degree over at least the same rows.
class QrStream {
 public:
  explicit QrStream(std::shared_ptr<const FitSpec> spec);
  QrStream(const QrStream& other);
  QrStream& operator=(const QrStream&) = delete;

  [[nodiscard]] BlockingPlan blocking(const Rows& rows) const;

  // Starts again with no rows, in the other's basis.
  void clear_like(const QrStream& other);

  // Throws if the model refuses a row, and changes nothing. Call it before `add`.
  void inspect(const Block& block);
  void add(const Block& block, const PowerSums& stats);
  void flush(const PowerSums& stats);

  // These need the rows flushed, the other's too.
  void merge(const QrStream& other, const PowerSums& stats);
  void serialize(Archive& archive, const PowerSums& stats);
  // `model` is the problem's own, or a polynomial of lower degree.
  [[nodiscard]] Factored solve(const Model& model, const PowerSums& stats) const;
  [[nodiscard]] NormalEquations normal_equations(const PowerSums& stats) const;

 private:
  using Change = StandardizedBasis::Change;

  // What the triangle's columns mean.
  struct ColumnBases {
    bool operator==(const ColumnBases&) const = default;

    std::shared_ptr<const AdaptiveBasis> basis;
    std::vector<Change> changes;  // of each function, then of y
    int w_exponent = 0;
  };

  // `y_step` is added to y on the way.
  static void list_shares(const ColumnBases& from, const ColumnBases& to, double y_step,
                          std::vector<Triplet>& shares);

  [[nodiscard]] RFactor triangle_in(const ColumnBases& columns) const;
  void cover(const PowerSums& stats);

  std::shared_ptr<const FitSpec> spec_;
  std::shared_ptr<const Basis> prototype_;  // for what does not depend on the basis
  Layout layout_;
  std::size_t capacity_;
  ColumnBases columns_;
  std::vector<Range> function_ranges_;
  QrReducer reducer_;
  double roundings_ = 0;  // the most times that any row has been through a factorisation

  AlignedBuffer pending_;  // the inputs, the functions' values, y and the weights
  std::size_t pending_rows_ = 0;
  int pending_w_exponent_ = 0;

  // Working space, kept so that updates need not allocate.
  std::optional<FunctionValues> function_values_;
  std::vector<std::uint32_t> cells_;
  std::vector<Column> block_columns_;
  std::optional<Tiler> tiler_;
  std::shared_ptr<const AdaptiveBasis> tiler_basis_;
  std::optional<RFactor> spare_;
  ColumnBases next_columns_;
  std::vector<Triplet> shares_;
};

}  // namespace leastwise::detail
