find_package(GSL REQUIRED)

# The peers get every advantage of this processor.
add_executable(leastwise_bench main.cpp)
target_compile_options(leastwise_bench PRIVATE -march=native)
target_include_directories(leastwise_bench SYSTEM PRIVATE ${eigen_include_dir})
target_link_libraries(leastwise_bench PRIVATE leastwise::leastwise GSL::gsl)
