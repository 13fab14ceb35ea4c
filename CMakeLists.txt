cmake_minimum_required(VERSION 3.24...4.1)
project(leastwise VERSION 0.1.0 LANGUAGES CXX)

option(LEASTWISE_PYTHON "Build the Python extension" ${SKBUILD})
option(LEASTWISE_TESTS "Build the C++ tests" OFF)
option(LEASTWISE_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

add_subdirectory(cpp)

if(LEASTWISE_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
