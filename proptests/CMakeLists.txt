find_package(pugixml REQUIRED)

memspace_sources(sources .)
memspace_library(proptests ${sources})
target_link_libraries(memspace_proptests PUBLIC memspace_runtime rapidcheck
                      PRIVATE pugixml::pugixml
                              $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
memspace_tests(proptests memspace_hooked_copy memspace_proptests memspace_backends)
