# Sets eigen_include_dir and eigen_version. Eigen is private to the kernels: nothing is linked.

# Python builds get Eigen from the cmeel-eigen package, which installs under cmeel.prefix.
list(TRANSFORM CMAKE_PREFIX_PATH APPEND "/cmeel.prefix" OUTPUT_VARIABLE eigen_hints)
find_package(Eigen3 3.4 QUIET NO_MODULE HINTS ${eigen_hints})

if(Eigen3_FOUND)
  get_target_property(eigen_include_dir Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
  set(eigen_version ${Eigen3_VERSION})
else()
  include(FetchContent)
  set(eigen_version 3.4.1)
  # Only the headers are wanted, so SOURCE_SUBDIR names a folder without a CMakeLists.txt.
  FetchContent_Declare(leastwise_eigen
    GIT_REPOSITORY https://gitlab.com/libeigen/eigen.git
    GIT_TAG ${eigen_version}
    GIT_SHALLOW ON
    SOURCE_SUBDIR Eigen)
  FetchContent_MakeAvailable(leastwise_eigen)
  set(eigen_include_dir ${leastwise_eigen_SOURCE_DIR})
endif()
