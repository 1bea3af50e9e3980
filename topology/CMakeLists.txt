find_package(yaml-cpp REQUIRED)
find_package(pugixml REQUIRED)
find_path(HWLOC_INCLUDE_DIR hwloc.h REQUIRED)
find_library(HWLOC_LIBRARY hwloc REQUIRED)

memspace_sources(sources .)
memspace_library(topology ${sources})
target_link_libraries(memspace_topology PRIVATE Boost::headers yaml-cpp pugixml::pugixml
                      ${HWLOC_LIBRARY} Threads::Threads)
target_include_directories(memspace_topology SYSTEM PRIVATE ${HWLOC_INCLUDE_DIR})
memspace_tests(topology memspace_topology)

set_property(SOURCE support/files.cpp PROPERTY COMPILE_DEFINITIONS
             MEMSPACE_SOURCE_DATA="${PROJECT_SOURCE_DIR}"
             MEMSPACE_INSTALLED_DATA="${CMAKE_INSTALL_FULL_DATADIR}/memspace")
