// The data of one call.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "data/units.hpp"
#include "leastwise/model.hpp"
#include "leastwise/options.hpp"
#include "leastwise/view.hpp"
#include "support/interval.hpp"

namespace leastwise::detail {

// Some of the rows: a range of them, or those with one label, or all but those, or those outside a
// box.
struct Subset {
  static Subset only(std::size_t row) { return {.first = row, .end = row + 1}; }

  [[nodiscard]] Subset complement() const { return {first, end, labels, label, !inverted}; }

  std::size_t first = 0;
  std::size_t end = SIZE_MAX;
  const View* labels = nullptr;
  double label = 0;
  bool inverted = false;
  const Box* outside = nullptr;
};

// The caller's data, with its lengths checked.
struct Rows {
  // There may be none.
  static Rows of(const Inputs& x, const View& y, const Options& options);

  // Points at which to evaluate. A missing one is left out.
  static Rows of_points(const Inputs& x);

  // The units must outlive the rows. `space` saves an allocation.
  void read_in(const Units& new_units, std::shared_ptr<std::vector<View>> space = {});

  [[nodiscard]] Rows restricted_to(const Subset& some) const;

  // Of rows without weights. Messages still count from the first of all.
  [[nodiscard]] Rows slice(std::size_t first, std::size_t count) const;

  // Notes how many rows a pass found usable. If that is all, later passes need not scan.
  void note_usable(std::size_t count) { all_usable = relay == nullptr && count == size(); }

  [[nodiscard]] std::size_t size() const { return y.size(); }
  [[nodiscard]] Axis axis(std::size_t input) const {
    return units == nullptr ? Axis{} : units->axis(input);
  }

  std::span<const View> x;
  View y;
  const View* weights = nullptr;
  Weighting weighting = Weighting::kNone;
  std::span<const std::string> input_names = {};
  NanPolicy nan_policy = NanPolicy::kRaise;
  std::optional<Subset> subset = {};
  bool all_usable = false;
  std::size_t function_columns = 0;  // the last of x, which hold the values of functions
  Relay* relay = nullptr;
  std::size_t first_row = 0;  // among all the rows of a relay
  const Units* units = nullptr;
  std::shared_ptr<const std::vector<View>> adapted = {};  // owns x and the weights, if not null
};

// Origins near the data. y gets one only if every model has a constant to take it up.
Units choose_units(const Rows& rows, std::span<const Model> models, const Options& options);

// One input's name or unit, from a list that is empty if none has any.
inline std::string label_at(std::span<const std::string> labels, std::size_t input) {
  return labels.empty() ? std::string() : labels[input];
}

View zeros(std::size_t size);

// How many of the first columns are those of a matrix that is stored row by row.
std::size_t count_row_major(std::span<const View> columns);

void check_output_size(const Rows& rows, std::size_t size);

// For messages. The inputs come first, then y, the weights, sigma_x and the clusters.
std::string column_name(const Rows& rows, std::size_t column);

}  // namespace leastwise::detail
