// A composite model's design with its zeros left out. A row has only one of a category's terms, and
// four of a smooth's. So the terms are grouped by the categories and smooths in them, and each
// group gets a column for every product of those, whether or not the model has that term.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "bases/composite_basis.hpp"
#include "bases/design_tiles.hpp"
#include "bases/spline_basis.hpp"
#include "summaries/gram.hpp"

namespace leastwise::detail {

class SparseDesign {
 public:
  SparseDesign(const CompositeBasis& basis, const Units& units);

  // The column of each of the basis' terms, and then of y.
  [[nodiscard]] const std::vector<std::size_t>& columns() const { return columns_; }
  // With room for a run from any column.
  [[nodiscard]] std::size_t width() const { return width_ + kRunLength; }

  // One pass, for a reducer from `make` that takes a SparseTile.
  template <class Make>
  auto reduce(const Rows& rows, ScaledColumn y, int w_exponent, ParallelFor& runner,
              const Make& make) const {
    struct Adapter final : TileReducer {
      Adapter(Workspace room, decltype(make()) inner)
          : space(std::move(room)), reducer(std::move(inner)) {}
      void inspect(const Block& block, std::size_t /*count*/) const { space.check(block); }
      void add(const Tile& tile) override { reducer.add(space.runs_of(tile)); }
      void merge(const Adapter& other) { reducer.merge(other.reducer); }
      void serialize(Archive& archive) { reducer.serialize(archive); }

      Workspace space;
      decltype(make()) reducer;
    };
    return std::move(reduce_tiles(rows, runner, *dense_, plan(w_exponent), [&](std::size_t most) {
                       return Adapter(Workspace(*this, y, most), make());
                     }).reducer);
  }

  // Of the basis' terms and y.
  [[nodiscard]] Gram gram(const Rows& rows, ScaledColumn y, int w_exponent,
                          ParallelFor& runner) const;

 private:
  // A category or a smooth.
  struct LocalFamily {
    std::size_t input;
    std::size_t size;
    std::shared_ptr<const SplineBasis> spline;  // null for a category
    std::vector<CubicCell> cells;               // the two ends' lines come last
  };

  // Its columns run over the categories, the dense factors and the smooths, the last fastest.
  struct Group {
    std::vector<std::size_t> categories;
    std::vector<std::size_t> smooths;
    std::vector<std::size_t> factors;  // terms of `dense_`, where one past the last is y
    std::size_t first = 0;
  };

  class Workspace {
   public:
    Workspace(const SparseDesign& design, ScaledColumn y, std::size_t capacity)
        : design_(design), y_(y), capacity_(capacity), locals_(design.families_.size()) {}

    void check(const Block& block) const;
    // Valid until the next call.
    SparseTile runs_of(const Tile& tile);

   private:
    struct Slot {
      std::vector<Run> runs;
      std::vector<std::uint32_t> starts;
    };

    Slot& fresh_slot();
    void locate(const Tile& tile);
    RunColumn dense_runs(const Tile& tile, const Group& group, std::size_t first);
    void multiply(const RunColumn& by, std::span<const std::size_t> smooths, bool is_one,
                  std::size_t rows);

    const SparseDesign& design_;
    ScaledColumn y_;
    std::size_t capacity_;
    std::vector<Slot> locals_;
    std::vector<Slot> slots_;
    std::size_t slots_used_ = 0;
    std::vector<RunColumn> columns_;
  };

  [[nodiscard]] TilePlan plan(int w_exponent) const;

  std::vector<LocalFamily> families_;
  std::vector<Group> groups_;
  std::shared_ptr<const CompositeBasis> dense_;  // the terms' other factors; the first is the 1
  std::vector<std::size_t> columns_;
  std::size_t width_ = 0;
  std::size_t nonzeros_ = 0;  // in a row
};

}  // namespace leastwise::detail
