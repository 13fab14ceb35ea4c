#include "boundary.hpp"

#include <algorithm>
#include <new>

namespace leastwise::c {
namespace {

// A count above this is a negative number that was passed as a size.
constexpr std::size_t kMostValues = PTRDIFF_MAX / sizeof(double);

leastwise_status with_message(leastwise_status status, std::string_view message,
                              leastwise_error* error) noexcept {
  if (error == nullptr) return status;
  std::size_t size = std::min(message.size(), sizeof(error->message) - 1);
  while (size < message.size() && size > 0 && (message[size] & 0xc0) == 0x80)
    --size;  // a character of UTF-8 is not cut in two
  *std::copy_n(message.begin(), size, error->message) = '\0';
  return status;
}

void check_room(std::size_t room, std::size_t needed, const char* name) {
  if (room < needed)
    throw InputError(std::string(name) + " has room for " + std::to_string(room) + ", but needs " +
                     std::to_string(needed));
}

}  // namespace

leastwise_status report(leastwise_error* error) noexcept {
  try {
    throw;
  } catch (const RankError& cause) {
    return with_message(LEASTWISE_DEPENDENT_TERMS, cause.what(), error);
  } catch (const ConvergenceError& cause) {
    return with_message(LEASTWISE_NO_CONVERGENCE, cause.what(), error);
  } catch (const FormatError& cause) {
    return with_message(LEASTWISE_BAD_BYTES, cause.what(), error);
  } catch (const InputError& cause) {
    return with_message(LEASTWISE_BAD_INPUT, cause.what(), error);
  } catch (const std::bad_alloc&) {
    return with_message(LEASTWISE_NO_MEMORY, "there is not enough memory", error);
  } catch (const std::exception& cause) {
    return with_message(LEASTWISE_FAILURE, cause.what(), error);
  } catch (...) {
    return with_message(LEASTWISE_FAILURE, "an unknown failure", error);
  }
}

void check_count(const void* values, std::size_t count, const char* name) {
  if (count > 0 && values == nullptr) throw InputError(std::string(name) + " is null");
  if (count > kMostValues)
    throw InputError(std::string(name) + " cannot have " + std::to_string(count) + " values");
}

std::span<double> output(double* values, std::size_t room, std::size_t needed, const char* name) {
  check_count(values, room, name);
  check_room(room, needed, name);
  return {values, needed};
}

Inputs x_of(const leastwise_rows* rows) {
  const leastwise_rows& own = required(rows, "rows");
  check_count(own.x, own.count, "x");
  if (own.inputs <= 1) return View(own.x, own.count);
  if (own.inputs > kMaxTerms || own.count > kMostValues / own.inputs)
    throw InputError("x cannot have " + std::to_string(own.count) + " rows of " +
                     std::to_string(own.inputs) + " inputs");
  if (own.count == 0) return std::vector<View>(own.inputs);
  return own.is_column_major != 0 ? Inputs::column_major(own.x, own.count, own.inputs)
                                  : Inputs::row_major(own.x, own.count, own.inputs);
}

View y_of(const leastwise_rows* rows) {
  check_count(required(rows, "rows").y, rows->count, "y");
  return {rows->y, rows->count};
}

Options with_weights(Options options, const leastwise_rows* rows) {
  const leastwise_rows& own = required(rows, "rows");
  if (own.weights != nullptr) options.weights = View(own.weights, own.count);
  if (own.sigma != nullptr) options.sigma = View(own.sigma, own.count);
  return options;
}

const Settings& settings_of(const leastwise_options* options) {
  static const Settings kDefaults;
  return options == nullptr ? kDefaults : value_of(options, "options");
}

std::string_view bytes_of(const void* bytes, std::size_t size) {
  check_count(bytes, size, "bytes");
  return {static_cast<const char*>(bytes), size};
}

void write_bytes(const std::string& saved, void* bytes, std::size_t room, std::size_t* size) {
  required(size, "size") = saved.size();
  if (bytes == nullptr && room == 0) return;
  check_count(bytes, room, "bytes");
  check_room(room, saved.size(), "bytes");
  std::ranges::copy(saved, static_cast<char*>(bytes));
}

}  // namespace leastwise::c

void leastwise_free(void* handle) {
  using leastwise::c::Kind;
  auto* const own = static_cast<leastwise::c::Handle*>(handle);
  if (own == nullptr) return;
  switch (own->kind) {
    case Kind::kModel:
      return delete static_cast<leastwise_model*>(own);
    case Kind::kOptions:
      return delete static_cast<leastwise_options*>(own);
    case Kind::kFit:
      return delete static_cast<leastwise_fit*>(own);
    case Kind::kAccumulator:
      return delete static_cast<leastwise_accumulator*>(own);
  }
}

const char* leastwise_version() { return LEASTWISE_VERSION; }
