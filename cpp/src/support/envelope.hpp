// What surrounds saved state: a signature, the format's version and a checksum. See docs/format.md.
#pragma once

#include <string>
#include <string_view>

#include "support/archive.hpp"

namespace leastwise::detail {

enum class Content : char { kAccumulator = 'A', kFit = 'F', kFits = 'M' };

Archive start_saving(Content content, std::string_view notes);
std::string seal(Archive&& archive);

// Throws a FormatError unless the bytes are whole, and of this kind and a known version.
Archive unseal(std::string_view bytes, Content content, std::string* notes = nullptr);

}  // namespace leastwise::detail
