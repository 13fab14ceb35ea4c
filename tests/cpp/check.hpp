// What the tests need besides doctest.
#pragma once

#include <doctest/doctest.h>

#include <cmath>
#include <string>

namespace check {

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
