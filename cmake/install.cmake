# What other projects link, what `cmake --install` copies, and CPack's packages.

add_library(memspace::memspace ALIAS memspace_proptests)
add_executable(memspace::cli ALIAS memspace)

if(NOT PROJECT_IS_TOP_LEVEL)
  # A project that fetches this one builds only what it uses.
  set_directory_properties(PROPERTIES EXCLUDE_FROM_ALL ON)
  return()
endif()

include(CMakePackageConfigHelpers)
set(data ${CMAKE_INSTALL_DATADIR}/memspace)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/memspace)

set_target_properties(memspace PROPERTIES EXPORT_NAME cli)
set_target_properties(memspace_proptests PROPERTIES EXPORT_NAME memspace)
foreach(part support topology model runtime)
  set_target_properties(memspace_${part} PROPERTIES EXPORT_NAME internal_${part})
endforeach()
# The component `program` is what a wheel holds.
install(TARGETS memspace EXPORT memspace COMPONENT program)
install(TARGETS memspace_support memspace_topology memspace_model memspace_runtime
                memspace_proptests
        EXPORT memspace INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY topology/support/include/ topology/include/ model/include/ backends/include/
                  proptests/include/
        TYPE INCLUDE)

install(EXPORT memspace NAMESPACE memspace:: FILE memspace-targets.cmake DESTINATION ${package})
configure_package_config_file(cmake/memspace-config.cmake.in package/memspace-config.cmake
                              INSTALL_DESTINATION ${package} PATH_VARS data)
write_basic_package_version_file(package/memspace-config-version.cmake
                                 COMPATIBILITY AnyNewerVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package})

install(DIRECTORY configs DESTINATION ${data} COMPONENT program)
install(DIRECTORY docs/ TYPE DOC PATTERN build EXCLUDE)
install(FILES tools/cli/completion.bash RENAME memspace
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_FILE_NAME memspace-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT memspace)
set(CPACK_PACKAGE_DESCRIPTION
    "Runs generated programs of buffer ops on a runtime, and judges them by a reference model.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The program needs none of these; a project that links the library needs them all.
set(recommended libboost-dev libfmt-dev libgtest-dev libhwloc-dev libpugixml-dev librapidcheck-dev
                libyaml-cpp-dev)
list(JOIN recommended ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "graphviz, python3")
include(CPack)
