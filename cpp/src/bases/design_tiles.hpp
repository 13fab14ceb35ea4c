// A pass over the design matrix, which is made one small tile at a time and never held whole.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "bases/basis.hpp"
#include "data/reduce.hpp"
#include "data/user_functions.hpp"
#include "kernels/aligned_buffer.hpp"

namespace leastwise::detail {

// Rows of one cell, with the values of that cell's terms.
struct Tile {
  [[nodiscard]] std::size_t source_row(std::size_t i) const {
    return static_cast<std::size_t>(static_cast<std::int64_t>(source_rows[i]));
  }

  static DoubleDouble value(const DesignColumn& term, std::size_t i) {
    return term.lo == nullptr ? to_dd(term.hi[i] * term.scale - term.offset)
                              : DoubleDouble{term.hi[i], term.lo[i]};
  }

  [[nodiscard]] double weight(std::size_t i) const {
    return weights.hi == nullptr ? 1 : weights.hi[i] * weights.scale;
  }

  std::size_t cell;
  Design design;
  const double* y;
  Weights weights;
  const double* source_rows;  // where each row stands in the caller's data, if asked for
  const double* const* inputs = nullptr;
};

class TileReducer {
 public:
  virtual void add(const Tile& tile) = 0;

 protected:
  ~TileReducer() = default;
};

struct TilePlan {
  // For work in double-double that should stay near the first-level cache.
  static TilePlan precise(const Basis& basis, int w_exponent);

  [[nodiscard]] BlockingPlan blocking(const Basis& basis, const Rows& rows) const;

  std::size_t tile_rows;
  int w_exponent;
  double nanoseconds_per_row;
  bool low_parts;
  bool track_rows = false;
  std::size_t least_part_rows = 1;
};

// Turns blocks into tiles. Where the basis has cells, rows wait until their cell has a tile's
// worth.
class Tiler {
 public:
  Tiler(const Basis& basis, const TilePlan& plan, std::size_t inputs, std::size_t block_rows);

  [[nodiscard]] std::size_t tile_rows() const { return tile_rows_; }

  // The values of the basis' functions may follow the inputs in the block. Else they are computed.
  void add(const Block& block, TileReducer& reducer);
  void finish(TileReducer& reducer);

  // Frees the working space of a tiler that will get no more rows.
  void release();

 private:
  void gather_columns(const Block& block);
  void sort_into_cells(const Block& block, TileReducer& reducer);
  void emit_waiting(std::size_t cell, TileReducer& reducer);
  void emit(std::size_t cell, std::size_t rows, double weight_scale, TileReducer& reducer);

  const Basis& basis_;
  TilePlan plan_;
  Layout layout_;
  std::size_t tile_rows_;
  std::size_t point_columns_;  // the inputs and the functions' values
  // Those columns, then y, the two parts of the weights and the source rows. Any of the last three
  // may be null.
  std::vector<const double*> block_columns_;
  std::vector<const double*> tile_columns_;
  FunctionValues function_values_;
  AlignedBuffer source_rows_;
  AlignedBuffer design_;
  std::vector<DesignColumn> terms_;

  std::vector<std::uint32_t> cells_;
  std::vector<std::size_t> waiting_rows_;
  std::vector<std::size_t> present_;  // the columns that are not null
  AlignedBuffer waiting_;
};

// Lets a TileReducer take blocks.
template <class Reducer>
struct Tiled {
  void inspect(const Block& block, std::size_t count) {
    if constexpr (requires { reducer.inspect(block, count); }) reducer.inspect(block, count);
  }
  void add(const Block& block) { tiler.add(block, reducer); }
  void finish() {
    tiler.finish(reducer);
    tiler.release();
  }
  void merge(const Tiled& other) { reducer.merge(other.reducer); }
  void serialize(Archive& archive)
    requires requires(Reducer inner) { inner.serialize(archive); }
  {
    reducer.serialize(archive);
  }

  Tiler tiler;
  Reducer reducer;
};

// Like `reduce`, for a TileReducer. `make` is told the most rows that a tile will have.
template <class Make>
auto reduce_tiles(const Rows& rows, ParallelFor& runner, const Basis& basis, const TilePlan& plan,
                  const Make& make) {
  const BlockingPlan blocking = plan.blocking(basis, rows);
  const auto make_adapter = [&] {
    Tiler tiler(
        basis, plan, rows.x.size() - rows.function_columns,
        rows.relay != nullptr ? blocking.block_rows : std::min(blocking.block_rows, rows.size()));
    const std::size_t capacity = tiler.tile_rows();
    return Tiled<decltype(make(capacity))>{std::move(tiler), make(capacity)};
  };
  return std::move(reduce(rows, runner, blocking, make_adapter).reducer);
}

// Calls a function on each tile, with its source rows known. Each part of the rows gets its own
// function from `make`, which is told the most rows that a tile will have.
template <class Make>
void for_each_tile(const Rows& rows, ParallelFor& runner, const Basis& basis, int w_exponent,
                   const Make& make) {
  using Visit = decltype(make(std::size_t{}));
  struct Visitor final : TileReducer {
    explicit Visitor(Visit function) : visit(std::move(function)) {}
    void add(const Tile& tile) override { visit(tile); }
    void merge(const Visitor& /*other*/) {}

    Visit visit;
  };
  TilePlan plan = TilePlan::precise(basis, w_exponent);
  plan.track_rows = true;
  reduce_tiles(rows, runner, basis, plan,
               [&](std::size_t capacity) { return Visitor(make(capacity)); });
}

}  // namespace leastwise::detail
