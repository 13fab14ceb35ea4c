# doctest is one header. It is downloaded unless it is installed.
find_path(DOCTEST_INCLUDE_DIR doctest/doctest.h)
if(NOT DOCTEST_INCLUDE_DIR)
  file(DOWNLOAD https://raw.githubusercontent.com/doctest/doctest/v2.4.11/doctest/doctest.h
    ${CMAKE_CURRENT_BINARY_DIR}/doctest/doctest.h TLS_VERIFY ON TIMEOUT 30 STATUS download)
  if(NOT download MATCHES "^0;")
    message(WARNING "The C++ tests need doctest, which is not installed and cannot be downloaded")
    return()
  endif()
  set(DOCTEST_INCLUDE_DIR ${CMAKE_CURRENT_BINARY_DIR})
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(leastwise_tests ${sources})
leastwise_configure(leastwise_tests)
target_include_directories(leastwise_tests PRIVATE ${PROJECT_SOURCE_DIR}/cpp/src)
# With -idirafter, a cross compiler still finds its own headers first.
target_compile_options(leastwise_tests PRIVATE -idirafter${DOCTEST_INCLUDE_DIR})
target_compile_definitions(leastwise_tests PRIVATE SAVED_DIR="${PROJECT_SOURCE_DIR}/tests/saved")
target_link_libraries(leastwise_tests PRIVATE leastwise::leastwise)
add_test(NAME leastwise_tests COMMAND leastwise_tests)
