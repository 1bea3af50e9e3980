memspace_sources(sources .)
memspace_library(remote ${sources})
target_link_libraries(memspace_remote PUBLIC memspace_model PRIVATE nlohmann_json::nlohmann_json)
target_link_libraries(memspace_backends PRIVATE memspace_remote)

install(DIRECTORY python DESTINATION ${CMAKE_INSTALL_DATADIR}/memspace COMPONENT program
        FILES_MATCHING PATTERN *.py PATTERN py.typed
        PATTERN __pycache__ EXCLUDE PATTERN .*_cache EXCLUDE)

memspace_tests(remote memspace_remote)
