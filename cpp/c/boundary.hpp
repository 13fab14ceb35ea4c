// What every call of the C interface does: it checks pointers, and turns exceptions into statuses.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "leastwise/leastwise.h"
#include "leastwise/leastwise.hpp"

namespace leastwise::c {

// Other languages hold every handle as a bare pointer, so each starts with its kind.
enum class Kind : std::uint32_t {
  kModel = 0x4c574d44,
  kOptions = 0x4c574f50,
  kFit = 0x4c574654,
  kAccumulator = 0x4c574143
};

struct Handle {
  Kind kind;
};

template <Kind kOwn, class Value>
struct HandleOf : Handle {
  static constexpr Kind kKind = kOwn;

  explicit HandleOf(Value given) : Handle{kOwn}, value(std::move(given)) {}

  Value value;
  std::string notes;  // which came with saved bytes, and are saved again
};

struct Settings {
  Options options;
  Adjustments adjustments;
};

struct Stream {
  Accumulator accumulator;
  Settings settings;
};

// The status and the message of the exception that is being handled.
leastwise_status report(leastwise_error* error) noexcept;

template <class Work>
leastwise_status guarded(leastwise_error* error, const Work& work) noexcept {
  try {
    work();
  } catch (...) {
    return report(error);
  }
  if (error != nullptr) error->message[0] = '\0';
  return LEASTWISE_OK;
}

template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) throw InputError(std::string(name) + " is null");
  return *pointer;
}

template <class Own>
auto& value_of(Own* handle, const char* name) {
  if (required(handle, name).kind != Own::kKind)
    throw InputError(std::string(name) + " is a handle of another kind");
  return handle->value;
}

// Sets `out` to a new handle of the value and the notes that `make` returns.
template <class Own, class Make>
leastwise_status made_with_notes(Own** out, leastwise_error* error, const Make& make) noexcept {
  return guarded(error, [&] {
    required(out, "the place for the new handle") = nullptr;
    auto [value, notes] = make();
    auto own = std::make_unique<Own>(std::move(value));
    own->notes = std::move(notes);
    *out = own.release();
  });
}

template <class Own, class Make>
leastwise_status made(Own** out, leastwise_error* error, const Make& make) noexcept {
  return made_with_notes(out, error, [&] { return std::pair(make(), std::string()); });
}

void check_count(const void* values, std::size_t count, const char* name);

// The first `needed` values of an output.
std::span<double> output(double* values, std::size_t room, std::size_t needed, const char* name);

Inputs x_of(const leastwise_rows* rows);
View y_of(const leastwise_rows* rows);
Options with_weights(Options options, const leastwise_rows* rows);
const Settings& settings_of(const leastwise_options* options);

std::string_view bytes_of(const void* bytes, std::size_t size);
void write_bytes(const std::string& saved, void* bytes, std::size_t room, std::size_t* size);

}  // namespace leastwise::c

struct leastwise_model : leastwise::c::HandleOf<leastwise::c::Kind::kModel, leastwise::Model> {
  using HandleOf::HandleOf;
};
struct leastwise_options
    : leastwise::c::HandleOf<leastwise::c::Kind::kOptions, leastwise::c::Settings> {
  using HandleOf::HandleOf;
};
struct leastwise_fit : leastwise::c::HandleOf<leastwise::c::Kind::kFit, leastwise::Fit> {
  using HandleOf::HandleOf;
};
struct leastwise_accumulator
    : leastwise::c::HandleOf<leastwise::c::Kind::kAccumulator, leastwise::c::Stream> {
  using HandleOf::HandleOf;
};
