find_package(GSL REQUIRED)

foreach(name targets sweep)
  add_executable(leastwise_${name} ${name}.cpp)
  # The peers get every advantage of this processor.
  target_compile_options(leastwise_${name} PRIVATE -march=native)
  target_include_directories(leastwise_${name} SYSTEM PRIVATE ${eigen_include_dir})
  target_link_libraries(leastwise_${name} PRIVATE leastwise::leastwise GSL::gsl)
endforeach()
