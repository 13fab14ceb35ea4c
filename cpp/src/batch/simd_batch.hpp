// Polynomials of several series at a time, one in each lane of the kernel.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "batch/series.hpp"

namespace leastwise::detail {

class Batch {
 public:
  // The series are the repeats of `whole`, or its slices between `starts` if there are any.
  Batch(const Series& whole, std::span<const std::size_t> starts, FitsState& state);

  // Fits up to kBatchSeries of them, and returns those that need the passes of a single fit.
  std::vector<std::size_t> fit(std::span<const std::size_t> indices, ParallelFor& runner);

  // The same from the sums of groups' lines, about these centres.
  std::vector<std::size_t> fit_lines(std::span<const std::size_t> indices,
                                     std::span<const LineSums> table, double x_centre,
                                     double y_centre);

 private:
  [[nodiscard]] View column_of(const View& column, std::size_t lane) const;
  [[nodiscard]] std::size_t length(std::size_t lane) const;
  [[nodiscard]] double& field(FitBatch::Field which, std::size_t lane) const {
    return fields_[which * kBatchSeries + lane];
  }
  [[nodiscard]] bool is_clean(std::size_t lane) const;

  void gather(const View& column, bool shifted, std::size_t first, std::size_t rows, double* out);
  SeriesTile read_tile(std::size_t first, std::size_t rows);
  void start();
  void choose_origins();
  void note_rounding();
  void choose_scalings();
  std::vector<std::size_t> solve();

  const Series& whole_;
  std::span<const std::size_t> starts_;
  FitsState& state_;
  std::span<const std::size_t> indices_;
  AlignedBuffer tiles_;
  AlignedBuffer space_;
  AlignedBuffer factors_{kLaneFactorValues, 1};
  AlignedBuffer by_series_;
  double* fields_;
  FitBatch lanes_;
  bool holds_shared_x_ = false;
  bool holds_shared_powers_ = false;
};

}  // namespace leastwise::detail
