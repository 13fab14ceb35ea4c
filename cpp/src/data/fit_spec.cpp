#include "data/fit_spec.hpp"

#include "leastwise/errors.hpp"
#include "model/terms.hpp"
#include "support/format.hpp"

namespace leastwise::detail {

namespace {

// A loaded function takes the columns that it was fitted to, whatever its parameters are called.
void serialize_function_columns(Archive& archive, FitSpec& spec) {
  if (!has_functions(spec.model)) return;
  std::vector<Model::Part> parts(spec.model.parts().begin(), spec.model.parts().end());
  for (Model::Part& part : parts) {
    auto* const function = std::get_if<Function>(&part);
    if (function == nullptr) continue;
    std::vector<std::size_t> columns;
    if (!archive.is_loading()) columns = function->columns();
    if (archive.version() >= 2) archive(columns);
    for (const std::size_t column : columns) archive.require(column < spec.inputs, "a column");
    archive.require(columns.empty() || function->takes(columns.size()), "a function's columns");
    *function = function->of_columns(std::move(columns));
  }
  if (archive.is_loading()) spec.model = Model(std::move(parts));
}

}  // namespace

FitSpec FitSpec::of(const Rows& rows, const Model& model, const Options& options) {
  return of(rows, model, options, choose_units(rows, {&model, 1}, options));
}

FitSpec FitSpec::of(const Rows& rows, const Model& model, const Options& options, Units units) {
  return {.model = bound_to(model, options.input_names),
          .inputs = rows.x.size(),
          .weighting = rows.weighting,
          .units = std::move(units),
          .input_names = options.input_names,
          .response_name = options.response_name,
          .input_units = options.input_units,
          .response_unit = options.response_unit};
}

Rows FitSpec::adapt(Rows rows, std::shared_ptr<std::vector<View>> space) const {
  if (rows.x.size() != inputs) {
    throw InputError(
        text("the model was fitted to ", count_of(inputs, "input"), ", but x has ", rows.x.size()));
  }
  rows.read_in(units, std::move(space));
  return rows;
}

std::vector<std::string> FitSpec::term_names() const {
  return model.names(detail::input_names(input_names, inputs));
}

std::vector<Variable> FitSpec::variables() const {
  std::vector<Variable> all;
  all.reserve(inputs + 1);
  for (std::size_t input = 0; input < inputs; ++input) {
    const Axis axis = units.axis(input);
    all.push_back(
        {label_at(input_names, input), axis.quantity, axis.unit, label_at(input_units, input)});
  }
  all.push_back({response_name, units.y.quantity, units.y.unit, response_unit});
  return all;
}

void FitSpec::serialize(Archive& archive) {
  archive(inputs);
  archive.require_words(inputs);
  archive.choice(weighting, Weighting::kRoot);
  archive(units, input_names, response_name);
  if (archive.version() >= 2) archive(input_units, response_unit);
  serialize_function_columns(archive, *this);
  const auto fits = [&](std::size_t size) { return size == 0 || size == inputs; };
  archive.require(
      inputs > 0 && fits(units.x.size()) && fits(input_names.size()) && fits(input_units.size()),
      "the number of inputs");
  archive.require(units.y.origin == 0 || has_constant(model), "the origin of y");
  static_cast<void>(model.terms(inputs));
}

}  // namespace leastwise::detail
