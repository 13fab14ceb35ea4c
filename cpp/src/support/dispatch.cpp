// Chooses the kernel for this processor, and reports how the library was built.
#include <cstdlib>
#include <string>
#include <vector>

#include "kernels/kernel_table.hpp"
#include "leastwise/build_info.hpp"
#include "leastwise/errors.hpp"
#include "support/format.hpp"
#include "support/parallel_for.hpp"

namespace leastwise {
namespace detail {

inline namespace baseline {
extern const Kernel kKernel;
}
#ifdef LEASTWISE_X86_KERNELS
namespace avx2 {
extern const Kernel kKernel;
}
namespace avx512 {
extern const Kernel kKernel;
}
#endif

namespace {

// Narrowest first.
std::vector<const Kernel*> runnable_kernels() {
  std::vector<const Kernel*> kernels{&baseline::kKernel};
#ifdef LEASTWISE_X86_KERNELS
  __builtin_cpu_init();  // a host may call from a static initialiser
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    kernels.push_back(&avx2::kKernel);
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) {
      kernels.push_back(&avx512::kKernel);
    }
  }
#endif
  return kernels;
}

const Kernel& choose_kernel() {
  const std::vector<const Kernel*> kernels = runnable_kernels();
  const char* const wanted = std::getenv("LEASTWISE_KERNEL");
  if (wanted == nullptr || *wanted == '\0') return *kernels.back();
  std::string names;
  for (const Kernel* candidate : kernels) {
    if (std::string(candidate->name) == wanted) return *candidate;
    names += text(names.empty() ? "" : ", ", candidate->name);
  }
  throw InputError(text("LEASTWISE_KERNEL is '", wanted, "', but this processor runs: ", names));
}

}  // namespace

const Kernel& kernel() {
  static const Kernel& chosen = choose_kernel();
  return chosen;
}

}  // namespace detail

BuildInfo build_info() {
  BuildInfo info{.version = LEASTWISE_VERSION,
                 .compiler = LEASTWISE_COMPILER,
                 .eigen = LEASTWISE_EIGEN_VERSION,
                 .kernel = detail::kernel().name,
                 .kernels = {},
                 .threads = detail::available_threads()};
  for (const detail::Kernel* kernel : detail::runnable_kernels()) {
    info.kernels.emplace_back(kernel->name);
  }
  return info;
}

}  // namespace leastwise
