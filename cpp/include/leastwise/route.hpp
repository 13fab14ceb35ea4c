#pragma once

#include <cstdint>

namespace leastwise {

// The summary that a fit is solved from.
enum class Route : std::uint8_t { kAuto, kPowerSums, kGram, kQr };

// For tests and benchmarks. From now on, every call in this process tries that route first if the
// model allows, whatever the size of the job. The rule for accepting a result stays the same.
void force_route(Route route) noexcept;

}  // namespace leastwise
