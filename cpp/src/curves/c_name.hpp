#pragma once

#include <string_view>

namespace leastwise::detail {

// Throws unless C and C++ both allow a function of this name.
void check_c_name(std::string_view name);

}  // namespace leastwise::detail
