// What is being fitted, apart from the values in the rows.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "leastwise/model.hpp"
#include "rows.hpp"
#include "saved/archive.hpp"

namespace leastwise::detail {

struct Problem {
  static Problem of(const Rows& rows, const Model& model, const Options& options);

  // The rows as this problem reads them. Throws if they are of another kind.
  [[nodiscard]] Rows adapt(Rows rows, std::shared_ptr<std::vector<View>> space = {}) const;

  [[nodiscard]] std::vector<std::string> term_names() const;

  // All but the model.
  void serialize(Archive& archive);

  Model model;
  std::size_t inputs = 1;
  Weighting weighting = Weighting::kNone;
  Units units = {};
  std::vector<std::string> input_names = {};
  std::string response_name = {};
};

}  // namespace leastwise::detail
