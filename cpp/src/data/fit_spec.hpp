// What is being fitted, apart from the values in the rows.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "data/rows.hpp"
#include "leastwise/fit.hpp"
#include "leastwise/model.hpp"
#include "support/archive.hpp"

namespace leastwise::detail {

struct FitSpec {
  static FitSpec of(const Rows& rows, const Model& model, const Options& options);
  static FitSpec of(const Rows& rows, const Model& model, const Options& options, Units units);

  // The rows as this problem reads them. Throws if they are of another kind.
  [[nodiscard]] Rows adapt(Rows rows, std::shared_ptr<std::vector<View>> space = {}) const;

  [[nodiscard]] std::vector<std::string> term_names() const;
  [[nodiscard]] std::vector<Variable> variables() const;

  // All but the model, apart from the columns that its functions take.
  void serialize(Archive& archive);

  Model model;
  std::size_t inputs = 1;
  Weighting weighting = Weighting::kNone;
  Units units = {};
  std::vector<std::string> input_names = {};
  std::string response_name = {};
  std::vector<std::string> input_units = {};
  std::string response_unit = {};
};

}  // namespace leastwise::detail
