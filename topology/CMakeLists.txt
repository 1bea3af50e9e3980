find_package(yaml-cpp REQUIRED)
find_package(pugixml REQUIRED)
find_path(HWLOC_INCLUDE_DIR hwloc.h REQUIRED)
find_library(HWLOC_LIBRARY hwloc REQUIRED)

memspace_sources(sources .)
list(FILTER sources EXCLUDE REGEX "(^|/)support/")
memspace_library(topology ${sources})
target_link_libraries(memspace_topology PUBLIC memspace_support
                      PRIVATE Boost::headers yaml-cpp pugixml::pugixml ${HWLOC_LIBRARY} Threads::Threads)
target_include_directories(memspace_topology SYSTEM PRIVATE ${HWLOC_INCLUDE_DIR})
memspace_tests(topology memspace_topology)
