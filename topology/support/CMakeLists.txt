# Helpers with no subject. Every other target may use them, and they use none.
memspace_sources(sources .)
memspace_library(support ${sources})
target_link_libraries(memspace_support PRIVATE Boost::headers Threads::Threads)

set_property(SOURCE files.cpp PROPERTY COMPILE_DEFINITIONS
             MEMSPACE_SOURCE_DATA="${PROJECT_SOURCE_DIR}"
             MEMSPACE_INSTALLED_DATA="${CMAKE_INSTALL_FULL_DATADIR}/memspace")
