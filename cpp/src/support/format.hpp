// Pieces of error messages.
#pragma once

#include <cstddef>
#include <locale>
#include <sstream>
#include <string>

namespace leastwise::detail {

template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream stream;
  stream.imbue(std::locale::classic());
  stream.precision(15);
  (stream << ... << parts);
  return stream.str();
}

// "1 row", "2 rows"
inline std::string count_of(std::size_t count, const std::string& noun) {
  return text(count, ' ', noun, count == 1 ? "" : "s");
}

}  // namespace leastwise::detail
