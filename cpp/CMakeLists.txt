if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  message(FATAL_ERROR "leastwise needs GCC or Clang, found ${CMAKE_CXX_COMPILER_ID}")
endif()

find_package(Threads REQUIRED)

include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ cstddef LEASTWISE_X86)

# These come after a host project's own flags, and so override them: double-double arithmetic
# needs every operation rounded as written, and the baseline must run on any processor.
# Unoptimised code would call inline functions such as std::isnan, and the linker might pick a
# host's copy that was compiled with -ffast-math.
function(leastwise_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE
    -fno-fast-math -ffp-contract=off -fno-math-errno -fno-trapping-math -fno-lto
    -Wall -Wextra -Wshadow -Wconversion $<$<BOOL:${LEASTWISE_WERROR}>:-Werror>
    $<$<NOT:$<CONFIG:Release>>:-O2> "$<$<BOOL:${LEASTWISE_X86}>:-march=x86-64;-mno-avx>")
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF CXX_SCAN_FOR_MODULES OFF POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON INTERPROCEDURAL_OPTIMIZATION OFF)
endfunction()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER sources EXCLUDE REGEX "/kernels/(kernel_table|eigen_ops).cpp$")
add_library(leastwise STATIC ${sources})
add_library(leastwise::leastwise ALIAS leastwise)
# Most of the compiler's time would go on reading the same headers.
set_target_properties(leastwise PROPERTIES UNITY_BUILD ${LEASTWISE_UNITY} UNITY_BUILD_BATCH_SIZE 12)
leastwise_configure(leastwise)
target_include_directories(leastwise PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  PRIVATE src)
target_link_libraries(leastwise PRIVATE Threads::Threads)
set_property(SOURCE src/support/dispatch.cpp PROPERTY COMPILE_DEFINITIONS
  LEASTWISE_VERSION="${PROJECT_VERSION}"
  LEASTWISE_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}"
  LEASTWISE_EIGEN_VERSION="${eigen_version}"
  $<$<BOOL:${LEASTWISE_X86}>:LEASTWISE_X86_KERNELS>)

# The linker keeps one copy of each inline function, whichever instruction set it was built for.
# So Eigen's namespace is renamed per kernel, and kernels are always optimised, which inlines the
# little that they use of the standard library. Their short loops must not become string instructions.
function(leastwise_add_kernel isa)
  set(target leastwise_${isa})
  add_library(${target} OBJECT src/kernels/kernel_table.cpp src/kernels/eigen_ops.cpp)
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF)
  leastwise_configure(${target})
  target_compile_options(${target} PRIVATE -O3 ${ARGN}
    $<$<CXX_COMPILER_ID:GNU>:-fno-tree-loop-distribute-patterns -Wno-maybe-uninitialized -Wno-uninitialized>)
  target_compile_definitions(${target} PRIVATE
    LEASTWISE_ISA=${isa} LEASTWISE_ISA_NAME="${isa}"
    Eigen=leastwise_eigen_${isa} EIGEN_NO_DEBUG EIGEN_MPL2_ONLY EIGEN_DONT_PARALLELIZE)
  target_include_directories(${target} PRIVATE src)
  target_include_directories(${target} SYSTEM PRIVATE ${eigen_include_dir})
  target_sources(leastwise PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

leastwise_add_kernel(baseline)
if(LEASTWISE_X86)
  # GCC's vectoriser fuses scalar products into sums even under -ffp-contract=off.
  set(wide -mavx2 -mfma -fno-tree-vectorize)
  leastwise_add_kernel(avx2 ${wide})
  leastwise_add_kernel(avx512 ${wide} -mavx512f -mavx512dq -mavx512vl -mavx512bw)
endif()

add_subdirectory(c)

if(LEASTWISE_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 3.0.2 CONFIG REQUIRED)
  file(GLOB bindings CONFIGURE_DEPENDS bindings/*.cpp)
  pybind11_add_module(_core NO_EXTRAS ${bindings})
  set_target_properties(_core PROPERTIES UNITY_BUILD ${LEASTWISE_UNITY} UNITY_BUILD_BATCH_SIZE 0)
  leastwise_configure(_core)
  target_link_libraries(_core PRIVATE leastwise)
  install(TARGETS _core DESTINATION .)
endif()

if(LEASTWISE_INSTALL)
  include(cmake/install.cmake)
endif()
