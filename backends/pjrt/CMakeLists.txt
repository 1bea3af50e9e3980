# The header comes from a package: the one that tools/setup/runtimes installs, or TensorFlow.
set(cache "$ENV{MEMSPACE_CACHE}")
if(NOT cache)
  set(cache "$ENV{HOME}/.cache/memspace")
endif()
set(headers lib/*/site-packages/xla_plugins/xla_cpu_pjrt/include)
file(GLOB wheels CONFIGURE_DEPENDS "${cache}/default/${headers}" "${cache}/pjrt/${headers}")
find_path(MEMSPACE_PJRT_INCLUDE pjrt_c_api.h HINTS ${wheels}
          PATH_SUFFIXES xla/pjrt/c tensorflow/compiler/xla/pjrt/c
          DOC "The folder of pjrt_c_api.h, version 0.81 or later")

set(minor 0)
if(EXISTS "${MEMSPACE_PJRT_INCLUDE}/pjrt_c_api.h")
  file(STRINGS "${MEMSPACE_PJRT_INCLUDE}/pjrt_c_api.h" line REGEX "^#define PJRT_API_MINOR ")
  string(REGEX MATCH "[0-9]+" minor "${line}")
endif()

if(minor LESS 81)
  message(STATUS "No pjrt_c_api.h of version 0.81 or later: building without the pjrt backend")
  memspace_library(pjrt absent.cpp)
else()
  memspace_sources(sources plugin)
  memspace_library(pjrt ${sources})
  target_include_directories(memspace_pjrt SYSTEM PRIVATE ${MEMSPACE_PJRT_INCLUDE})
  target_link_libraries(memspace_pjrt PRIVATE ${CMAKE_DL_LIBS})
  if(MEMSPACE_TESTS)
    # What tools/tests/test_pjrt.py loads.
    add_library(young_plugin MODULE tests/young_plugin.cpp)
    memspace_options(young_plugin)
    target_include_directories(young_plugin SYSTEM PRIVATE ${MEMSPACE_PJRT_INCLUDE})
  endif()
endif()
target_link_libraries(memspace_pjrt PUBLIC memspace_model)
target_link_libraries(memspace_backends PRIVATE memspace_pjrt)
