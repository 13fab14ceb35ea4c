// Just enough of a test runner that the tests need nothing installed.
#pragma once

#include <cmath>
#include <stdexcept>
#include <string>
#include <vector>

namespace check {

struct Test {
  const char* name;
  void (*run)();
};

inline std::vector<Test>& tests() {
  static std::vector<Test> all;
  return all;
}

inline bool add(Test test) noexcept {
  tests().push_back(test);
  return true;
}

inline void that(bool holds, const char* claim, int line) {
  if (!holds) throw std::runtime_error("line " + std::to_string(line) + ": " + claim);
}

// How many there have been so far.
std::size_t allocations();

inline bool close(double actual, double expected, double tolerance = 1e-15) {
  return std::abs(actual - expected) <= tolerance * std::abs(expected);
}

// Whether `call` throws an Error whose message contains `words`.
template <class Error, class Call>
bool throws(const std::string& words, const Call& call) {
  try {
    static_cast<void>(call());
  } catch (const Error& error) {
    return std::string(error.what()).find(words) != std::string::npos;
  }
  return false;
}

}  // namespace check

#define TEST(name)                                     \
  void name();                                         \
  const bool name##_added = check::add({#name, name}); \
  void name()

#define CHECK(...) check::that((__VA_ARGS__), #__VA_ARGS__, __LINE__)
