#include "problem.hpp"

#include "leastwise/errors.hpp"
#include "terms.hpp"
#include "text.hpp"

namespace leastwise::detail {

Problem Problem::of(const Rows& rows, const Model& model, const Options& options) {
  return {.model = model,
          .inputs = rows.x.size(),
          .weighting = rows.weighting,
          .units = choose_units(rows, {&model, 1}, options.time_unit),
          .input_names = options.input_names,
          .response_name = options.response_name};
}

Rows Problem::adapt(Rows rows, std::shared_ptr<std::vector<View>> space) const {
  if (rows.x.size() != inputs) {
    throw InputError(
        text("the model was fitted to ", count_of(inputs, "input"), ", but x has ", rows.x.size()));
  }
  rows.read_in(units, std::move(space));
  return rows;
}

std::vector<std::string> Problem::term_names() const {
  return model.names(detail::input_names(input_names, inputs));
}

void Problem::serialize(Archive& archive) {
  archive(inputs);
  archive.require_words(inputs);
  archive.choice(weighting, Weighting::kRoot);
  archive(units, input_names, response_name);
  const auto fits = [&](std::size_t size) { return size == 0 || size == inputs; };
  archive.require(inputs > 0 && fits(units.x.size()) && fits(input_names.size()),
                  "the number of inputs");
  archive.require(units.y.origin == 0 || has_constant(model), "the origin of y");
  static_cast<void>(model.terms(inputs));
}

}  // namespace leastwise::detail
