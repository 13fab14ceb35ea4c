cmake_minimum_required(VERSION 3.24...4.1)
project(calibrate LANGUAGES C CXX)

if(NOT TARGET leastwise::leastwise)
  find_package(leastwise 0.1 REQUIRED)
endif()

add_executable(calibrate calibrate.cpp)
target_link_libraries(calibrate PRIVATE leastwise::leastwise)

add_executable(thermometer thermometer.c)
set_target_properties(thermometer PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(thermometer PRIVATE leastwise::c)
