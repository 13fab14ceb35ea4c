#include "boundary.hpp"

using namespace leastwise;
using namespace leastwise::c;

leastwise_status leastwise_accumulator_new(const leastwise_model* model,
                                           const leastwise_options* options,
                                           leastwise_accumulator** accumulator,
                                           leastwise_error* error) {
  return made(accumulator, error, [&] {
    const Settings& settings = settings_of(options);
    return Stream{Accumulator(value_of(model, "model"), settings.options), settings};
  });
}

leastwise_status leastwise_accumulator_update(leastwise_accumulator* accumulator,
                                              const leastwise_rows* rows, leastwise_error* error) {
  return guarded(error, [&] {
    Stream& own = value_of(accumulator, "accumulator");
    own.accumulator.update(x_of(rows), y_of(rows), with_weights(own.settings.options, rows));
  });
}

leastwise_status leastwise_accumulator_merge(leastwise_accumulator* accumulator,
                                             const leastwise_accumulator* other,
                                             leastwise_error* error) {
  return guarded(error, [&] {
    value_of(accumulator, "accumulator").accumulator.merge(value_of(other, "other").accumulator);
  });
}

leastwise_status leastwise_accumulator_fit(const leastwise_accumulator* accumulator,
                                           const leastwise_options* options, leastwise_fit** fit,
                                           leastwise_error* error) {
  return made_with_notes(fit, error, [&] {
    const Stream& own = value_of(accumulator, "accumulator");
    const Settings& settings = options == nullptr ? own.settings : settings_of(options);
    return std::pair(own.accumulator.fit({}, settings.adjustments), accumulator->notes);
  });
}

leastwise_status leastwise_accumulator_save(const leastwise_accumulator* accumulator, void* bytes,
                                            size_t room, size_t* size, leastwise_error* error) {
  return guarded(error, [&] {
    write_bytes(value_of(accumulator, "accumulator").accumulator.to_bytes(accumulator->notes),
                bytes, room, size);
  });
}

leastwise_status leastwise_accumulator_open(const void* bytes, size_t size,
                                            leastwise_accumulator** accumulator,
                                            leastwise_error* error) {
  return made_with_notes(accumulator, error, [&] {
    const std::string_view saved = bytes_of(bytes, size);
    Stream own{Accumulator::from_bytes(saved), {}};
    own.settings.options.nan_policy = own.accumulator.nan_policy();
    return std::pair(std::move(own), Accumulator::notes_in(saved));
  });
}
