// The rows of one fit among many, and the ordinary fit of them.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "batch/fits_state.hpp"

namespace leastwise::detail {

// Views and options that together are the arguments of `fit`.
struct Series {
  Series(const Inputs& inputs, const View& values, Options given, const Adjustments& adjusted);

  // The same with `change` applied to every column.
  template <class Change>
  [[nodiscard]] Series with(const Change& change) const {
    Series other = *this;
    other.for_each_column([&](View& column) { column = change(column); });
    return other;
  }

  template <class Visit>
  void for_each_column(const Visit& visit) {
    for (View& column : x) visit(column);
    visit(y);
    for (std::optional<View>* weights : {&options.weights, &options.sigma, &options.root_weights,
                                         &options.sigma_x, &options.clusters}) {
      if (*weights) visit(**weights);
    }
  }

  [[nodiscard]] Series slice(std::size_t first, std::size_t count) const;
  [[nodiscard]] const View* weights() const;

  // Room for the results of so many fits. Throws if the adjustments do not suit the model.
  [[nodiscard]] std::shared_ptr<FitsState> results(const Model& model, std::size_t count,
                                                   bool is_rolling) const;

  // Throws for the first bad row.
  void check_rows(ParallelFor& runner) const;

  // Fits them and records the outcome. Errors in the rows name it as `noun` and its index.
  std::optional<Fit> fit_into(FitsState& state, std::size_t index, const char* noun,
                              const Execution& execution) const;

  std::vector<View> x;
  View y;
  Options options;
  const Adjustments* adjustments;
};

// Why these rows cannot be fitted, as far as their count tells.
std::optional<Status> shortage(std::size_t rows, std::size_t terms);

}  // namespace leastwise::detail
