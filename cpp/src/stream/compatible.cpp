#include "stream/compatible.hpp"

#include "leastwise/errors.hpp"
#include "text.hpp"

namespace leastwise::detail {
namespace {

const char* describe(Weighting weighting) {
  if (weighting == Weighting::kNone) return "no weights";
  return weighting == Weighting::kSigma ? "sigma" : "relative weights";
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

void check_same_inputs(const Problem& ours, const Problem& theirs) {
  if (ours.inputs != theirs.inputs) {
    throw InputError(
        text("the accumulators have ", ours.inputs, " and ", theirs.inputs, " inputs"));
  }
  for (std::size_t i = 0; i <= ours.inputs; ++i) {
    const Axis a = i < ours.inputs ? ours.units.axis(i) : ours.units.y;
    const Axis b = i < ours.inputs ? theirs.units.axis(i) : theirs.units.y;
    if (a.quantity != b.quantity) {
      throw InputError(text("one accumulator holds ", name_of(a.quantity),
                            " where the other holds ", name_of(b.quantity)));
    }
    check_same_unit(a.unit, b.unit);
    const bool named = ours.inputs > 1 && !ours.input_names.empty() && !theirs.input_names.empty();
    if (named && i < ours.inputs && ours.input_names[i] != theirs.input_names[i]) {
      throw InputError(text("input ", i, " is ", ours.input_names[i], " in one accumulator and ",
                            theirs.input_names[i], " in the other"));
    }
  }
}

}  // namespace leastwise::detail
