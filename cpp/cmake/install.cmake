# The library, its headers and the package that find_package(leastwise) reads.

if(SKBUILD)
  set(CMAKE_INSTALL_LIBDIR lib)  # where leastwise.get_cmake_dir() looks
endif()
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/leastwise)

install(TARGETS leastwise EXPORT leastwise INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/leastwise TYPE INCLUDE)
install(EXPORT leastwise NAMESPACE leastwise:: FILE leastwiseTargets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(leastwiseConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/leastwiseConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/leastwiseConfigVersion.cmake
  DESTINATION ${package_dir})
if(NOT SKBUILD)
  install(FILES ${PROJECT_SOURCE_DIR}/LICENSE ${PROJECT_SOURCE_DIR}/NOTICE TYPE DOC)
endif()
