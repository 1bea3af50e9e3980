cmake_minimum_required(VERSION 3.22)
project(memspace VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "An executable specification of accelerator memory")

option(MEMSPACE_TESTS "Build memspace's own tests" ${PROJECT_IS_TOP_LEVEL})
include(CMakeDependentOption)
cmake_dependent_option(MEMSPACE_UNITY "Compile each folder as one unit" OFF PROJECT_IS_TOP_LEVEL ON)
option(MEMSPACE_WERROR "Treat warnings as errors" OFF)
set(MEMSPACE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(GNUInstallDirs)
include(cmake/targets.cmake)
if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
  include(cmake/wheel.cmake)
endif()
include(cmake/dependencies.cmake)

# Each folder may use only those above it.
add_subdirectory(topology/support)
add_subdirectory(topology)
add_subdirectory(model)
add_subdirectory(backends)
add_subdirectory(proptests)
add_subdirectory(tools)

include(cmake/install.cmake)
