#pragma once

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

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
  RankError(const std::string& message, std::size_t independent_terms,
            std::vector<std::size_t> dependent = {})
      : InputError(message),
        independent_terms_(independent_terms),
        dependent_(std::make_shared<const std::vector<std::size_t>>(std::move(dependent))) {}

  // Some terms that those before them explain, if any are known.
  [[nodiscard]] const std::vector<std::size_t>& dependent_terms() const noexcept {
    return *dependent_;
  }

  // No more than this many of the model's leading terms can be told apart.
  [[nodiscard]] std::size_t independent_terms() const noexcept { return independent_terms_; }

 private:
  std::size_t independent_terms_;
  std::shared_ptr<const std::vector<std::size_t>> dependent_;  // so that a copy cannot throw
};

}  // namespace leastwise
