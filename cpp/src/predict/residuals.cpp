// A polynomial in one variable needs no design matrix. Other bases go tile by tile.
#include "predict/residuals.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "bases/design_tiles.hpp"
#include "predict/horner.hpp"

namespace leastwise::detail {
namespace {

class Writer {
 public:
  explicit Writer(const ResidualJob& job) : job_(job) {}

  void inspect(const Block& block, std::size_t count) {
    if (block.rows < count) std::ranges::fill(std::span(place(block.first_row), count), kNan);
    if (block.rows == 0) return;
    if (job_.y) seen.largest_y = std::max(seen.largest_y, Range::of(block.y.extent).magnitude());
    for (std::size_t input = 0; !job_.y && input < block.x.size(); ++input)
      seen.outside |= !job_.solution.box[input].contains(Range::of(block.x[input].extent));
  }

  void merge(const Writer& other) {
    seen = {seen.outside || other.seen.outside, std::max(seen.largest_y, other.seen.largest_y)};
  }

  RowsSeen seen;

 protected:
  [[nodiscard]] ScaledColumn target(const double* y) const {
    return job_.y ? ScaledColumn{y, job_.y->scale, job_.y->offset} : ScaledColumn{};
  }

  [[nodiscard]] double* place(std::size_t row) const { return &job_.out[row - job_.first_row]; }

  // Rows is a block or a tile.
  template <class Rows>
  void write(const Rows& rows, std::size_t count, bool is_in_order, const double* values,
             double scale) const {
    if (is_in_order && rows.source_row(count - 1) - rows.source_row(0) == count - 1) {
      kernel().weigh_column({values, scale, -0.0}, nullptr, count, place(rows.source_row(0)));
      return;
    }
    for (std::size_t i = 0; i < count; ++i) *place(rows.source_row(i)) = 0 + values[i] * scale;
  }

  const ResidualJob& job_;
};

class CurveWriter : public Writer {
 public:
  CurveWriter(const ResidualJob& job, const HornerCurve& curve) : Writer(job), curve_(curve) {}

  void add(const Block& block) {
    if (block.kept != nullptr) gapless_.resize(block.rows);
    curve_.write(block.x[0].values, block.rows, target(block.y.values), -job_.scale,
                 block.kept != nullptr ? gapless_.data() : place(block.first_row));
    if (block.kept != nullptr) write(block, block.rows, true, gapless_.data(), 1);
  }

 private:
  const HornerCurve& curve_;
  std::vector<double> gapless_;
};

class TileWriter final : public Writer, public TileReducer {
 public:
  TileWriter(const ResidualJob& job, std::size_t capacity)
      : Writer(job), is_in_order_(job.solution.basis->layout().band == 0), space_(capacity, 1) {}

  void add(const Tile& tile) override {
    kernel().residuals(tile.design, job_.coef.data(), target(tile.y),
                       {space_.column(0), nullptr, 0});
    write(tile, tile.design.rows, is_in_order_, space_.column(0), job_.scale);
  }

 private:
  bool is_in_order_;
  AlignedBuffer space_;
};

}  // namespace

RowsSeen write_residuals(const ResidualJob& job, const Rows& given, ParallelFor& runner) {
  Rows rows = given;
  rows.all_usable = false;  // so that each block has its extents
  const Basis& basis = *job.solution.basis;
  if (const NewtonBasis* const powers = as_curve(basis, rows)) {
    const HornerCurve curve(*powers, job.coef);
    return reduce(rows, runner, curve.blocking(), [&] { return CurveWriter(job, curve); }).seen;
  }
  TilePlan plan = TilePlan::precise(basis, 0);
  plan.track_rows = true;
  return reduce_tiles(rows, runner, basis, plan,
                      [&](std::size_t capacity) { return TileWriter(job, capacity); })
      .seen;
}

}  // namespace leastwise::detail
