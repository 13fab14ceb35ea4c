#include <cstddef>
#include <exception>
#include <iostream>

#include "check.hpp"

int main() {
  std::size_t failed = 0;
  for (const check::Test& test : check::tests()) {
    try {
      test.run();
    } catch (const std::exception& error) {
      std::cout << test.name << ": " << error.what() << '\n';
      ++failed;
    }
  }
  std::cout << check::tests().size() - failed << " passed, " << failed << " failed\n";
  return failed == 0 ? 0 : 1;
}
