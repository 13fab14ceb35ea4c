# The C interface: a shared library that holds the whole core, and exports only its own calls.
add_library(leastwise_c SHARED accumulators.cpp boundary.cpp fits.cpp models.cpp options.cpp)
add_library(leastwise::c ALIAS leastwise_c)
leastwise_configure(leastwise_c)
set_target_properties(leastwise_c PROPERTIES
  EXPORT_NAME c INTERFACE_COMPILE_FEATURES "" UNITY_BUILD ${LEASTWISE_UNITY})
if(NOT SKBUILD)  # a wheel cannot hold the links that a version needs
  set_target_properties(leastwise_c PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR})
endif()
target_compile_definitions(leastwise_c PRIVATE LEASTWISE_VERSION="${PROJECT_VERSION}")
target_include_directories(leastwise_c PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include>)
target_link_libraries(leastwise_c PRIVATE leastwise)
# Linked with a host's -ffast-math, it would make the whole process flush tiny numbers to zero.
target_link_options(leastwise_c PRIVATE -fno-fast-math -fno-unsafe-math-optimizations)
if(APPLE)
  target_link_options(leastwise_c PRIVATE LINKER:-exported_symbol,_leastwise_*)
else()
  target_link_options(leastwise_c PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
endif()
