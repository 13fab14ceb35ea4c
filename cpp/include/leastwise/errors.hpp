#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

namespace leastwise {

// The data or an option is unusable. The message names the cause and the value.
class InputError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

// Saved bytes are damaged, of another kind, or from a later release.
class FormatError : public InputError {
 public:
  using InputError::InputError;
};

// A robust fit, or one with errors in x, did not settle.
class ConvergenceError : public InputError {
 public:
  using InputError::InputError;
};

// The data cannot tell some of the model's terms apart.
class RankError : public InputError {
 public:
  RankError(const std::string& message, std::size_t independent_terms)
      : InputError(message), independent_terms_(independent_terms) {}

  // No more than this many of the model's leading terms can be told apart.
  [[nodiscard]] std::size_t independent_terms() const noexcept { return independent_terms_; }

 private:
  std::size_t independent_terms_;
};

}  // namespace leastwise
