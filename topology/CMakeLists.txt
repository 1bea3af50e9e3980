find_package(yaml-cpp REQUIRED)
find_package(pugixml REQUIRED)
find_path(EIGEN_INCLUDE_DIR Eigen/Core PATH_SUFFIXES eigen3 REQUIRED)
find_path(HWLOC_INCLUDE_DIR hwloc.h REQUIRED)
find_library(HWLOC_LIBRARY hwloc REQUIRED)

memspace_sources(sources .)
list(FILTER sources EXCLUDE REGEX "(^|/)support/")
memspace_library(topology ${sources})
target_link_libraries(memspace_topology PUBLIC memspace_support
                      PRIVATE Boost::headers yaml-cpp pugixml::pugixml ${HWLOC_LIBRARY} Threads::Threads
                              $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
target_include_directories(memspace_topology SYSTEM PRIVATE ${HWLOC_INCLUDE_DIR} ${EIGEN_INCLUDE_DIR})
memspace_tests(topology memspace_topology)
