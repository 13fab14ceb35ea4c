#include "stream/compatible.hpp"

#include <algorithm>

#include "leastwise/errors.hpp"
#include "model/terms.hpp"
#include "support/format.hpp"

namespace leastwise::detail {
namespace {

const char* describe(Weighting weighting) {
  if (weighting == Weighting::kNone) return "no weights";
  return weighting == Weighting::kSigma ? "sigma" : "relative weights";
}

constexpr const char* kOtherColumns =
    "a basis function takes some rows' inputs by name and others' by position; name the inputs in "
    "every chunk";

// The inputs come first, and then y.
Axis axis_of(const FitSpec& spec, std::size_t variable) {
  return variable < spec.inputs ? spec.units.axis(variable) : spec.units.y;
}

std::string unit_of(const FitSpec& spec, std::size_t variable) {
  return variable < spec.inputs ? label_at(spec.input_units, variable) : spec.response_unit;
}

void check_same_kind(const FitSpec& ours, std::size_t variable, Quantity quantity,
                     const std::string& unit) {
  if (axis_of(ours, variable).quantity == quantity && unit_of(ours, variable) == unit) return;
  const auto kind = [](Quantity held, const std::string& name) {
    return name.empty() ? name_of(held) : text(name_of(held), " in ", name);
  };
  const std::string name =
      variable < ours.inputs ? input_names(ours.input_names, ours.inputs)[variable] : "y";
  throw InputError(text("the accumulator's ", name, " holds ",
                        kind(axis_of(ours, variable).quantity, unit_of(ours, variable)),
                        " where the other holds ", kind(quantity, unit),
                        "; give all rows in the same form"));
}

// A single input cannot be mistaken for another, so its name may change.
void check_same_names(const FitSpec& ours, const std::vector<std::string>& names) {
  if (ours.inputs == 1 || names.empty()) return;
  if (ours.input_names.empty()) {
    if (bound_to(ours.model, names) != ours.model) throw InputError(kOtherColumns);
    return;
  }
  const auto [own, other] = std::ranges::mismatch(ours.input_names, names);
  if (own == ours.input_names.end()) return;
  throw InputError(text("input ", own - ours.input_names.begin(), " is ", *own,
                        " in one accumulator and ", *other,
                        " in the other; give the columns in the same order"));
}

}  // namespace

Weighting joined(Weighting ours, bool has_rows, Weighting theirs) {
  const bool is_open = !has_rows && ours == Weighting::kNone;
  if (!is_open && (ours == Weighting::kSigma) != (theirs == Weighting::kSigma)) {
    throw InputError(text("the kinds of weight differ: the accumulator has ", describe(ours),
                          ", and the new rows have ", describe(theirs)));
  }
  return ours == Weighting::kNone ? theirs : ours;
}

void check_same_unit(std::optional<double> ours, std::optional<double> theirs) {
  if (ours && theirs && *ours != *theirs) {
    throw InputError(text("the time units differ: ", *ours / 1e9, " s and ", *theirs / 1e9, " s"));
  }
}

void check_chunk(const FitSpec& ours, const Rows& rows, const Options& options) {
  if (rows.x.size() != ours.inputs) return;  // reading the rows says so
  // Whether a column holds times is checked as it is read.
  for (std::size_t i = 0; i <= ours.inputs; ++i) {
    check_same_kind(ours, i, axis_of(ours, i).quantity,
                    i < ours.inputs ? label_at(options.input_units, i) : options.response_unit);
  }
  check_same_names(ours, options.input_names);
}

void check_same_inputs(const FitSpec& ours, const FitSpec& theirs) {
  if (ours.inputs != theirs.inputs) {
    throw InputError(
        text("the accumulators have ", ours.inputs, " and ", theirs.inputs, " inputs"));
  }
  for (std::size_t i = 0; i <= ours.inputs; ++i) {
    check_same_kind(ours, i, axis_of(theirs, i).quantity, unit_of(theirs, i));
    check_same_unit(axis_of(ours, i).unit, axis_of(theirs, i).unit);
  }
  check_same_names(ours, theirs.input_names);
  if (ours.model != theirs.model) throw InputError(kOtherColumns);
}

}  // namespace leastwise::detail
