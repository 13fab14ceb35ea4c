# The libraries, their headers, and the files that find_package(leastwise) and pkg-config read.

if(SKBUILD)
  set(CMAKE_INSTALL_LIBDIR lib)  # where leastwise.get_cmake_dir() looks
endif()
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/leastwise)

install(TARGETS leastwise leastwise_c EXPORT leastwise INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/leastwise TYPE INCLUDE)
install(EXPORT leastwise NAMESPACE leastwise:: FILE leastwiseTargets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(leastwiseConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/leastwiseConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/leastwiseConfigVersion.cmake
  DESTINATION ${package_dir})
# Its paths start from its own folder, so that an installation can be moved.
file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/leastwise.pc.in leastwise.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/leastwise.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
if(NOT SKBUILD)
  install(FILES ${PROJECT_SOURCE_DIR}/LICENSE ${PROJECT_SOURCE_DIR}/NOTICE TYPE DOC)
endif()
