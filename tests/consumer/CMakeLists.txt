# A host project with its own Eigen, which takes leastwise from source or from an installation.
cmake_minimum_required(VERSION 3.24...4.1)
project(consumer LANGUAGES CXX)

if(SOURCE)
  add_subdirectory(${SOURCE} leastwise)
else()
  find_package(leastwise 0.1 REQUIRED)
endif()

add_executable(consumer consumer.cpp own_eigen.cpp)
target_include_directories(consumer SYSTEM PRIVATE ${OWN_EIGEN})
target_link_libraries(consumer PRIVATE leastwise::leastwise)
