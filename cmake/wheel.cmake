# What a build by pip does first, since nobody has run the scripts of tools/setup for it.

# Names all that is missing at once, where find_package would stop at the first.
set(missing "")
foreach(pair CLI/CLI.hpp=libcli11-dev fmt/core.h=libfmt-dev rapidcheck.h=librapidcheck-dev
             nlohmann/json.hpp=nlohmann-json3-dev boost/context/fiber.hpp=libboost-context-dev
             boost/graph/adjacency_list.hpp=libboost-graph-dev dlpack/dlpack.h=libdlpack-dev
             hwy/highway.h=libhwy-dev hwloc.h=libhwloc-dev pugixml.hpp=libpugixml-dev
             yaml-cpp/yaml.h=libyaml-cpp-dev eigen3/Eigen/Core=libeigen3-dev)
  string(REGEX MATCH "(.*)=(.*)" pair ${pair})
  unset(folder)
  find_path(folder ${CMAKE_MATCH_1} NO_CACHE)
  # Debian has all of Boost's headers in one package, and each library in another.
  if(CMAKE_MATCH_2 STREQUAL "libboost-context-dev" AND folder)
    unset(folder)
    find_library(folder boost_context NO_CACHE)
  endif()
  if(NOT folder)
    string(APPEND missing " ${CMAKE_MATCH_2}")
  endif()
endforeach()
if(missing)
  message(FATAL_ERROR "Building memspace needs libraries that are not installed. On Debian or "
                      "Ubuntu, run this; elsewhere, install the equivalents:\n"
                      "  sudo apt-get install${missing}\n")
endif()

# The scripts run a pip of their own, which this one's isolation would hide from them.
set(setup ${CMAKE_COMMAND} -E env --unset=PYTHONPATH --unset=PYTHONNOUSERSITE)
if(NOT DEFINED CUDAToolkit_ROOT AND (MEMSPACE_CUDA OR NOT DEFINED MEMSPACE_CUDA))
  execute_process(COMMAND ${setup} ${PROJECT_SOURCE_DIR}/tools/setup/cuda
                  OUTPUT_VARIABLE CUDAToolkit_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
set(cache "$ENV{MEMSPACE_CACHE}")
if(NOT cache)
  set(cache "$ENV{HOME}/.cache/memspace")
endif()
if(NOT DEFINED MEMSPACE_PJRT_INCLUDE AND NOT EXISTS ${cache}/default/pins)
  execute_process(COMMAND ${setup} ${PROJECT_SOURCE_DIR}/tools/setup/runtimes pjrt)
endif()

# pip clones into a new folder each time, and this lets all of them share one ccache.
if(MEMSPACE_CCACHE)
  list(PREPEND CMAKE_CXX_COMPILER_LAUNCHER
       env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1)
endif()
