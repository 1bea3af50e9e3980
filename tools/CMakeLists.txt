find_package(CLI11 REQUIRED)

memspace_sources(sources cli)
add_executable(memspace ${sources})
memspace_options(memspace)
memspace_unify(memspace)
# Nothing here is hot, but -O0 will not do: the linker keeps the first copy of each inline function
# that it sees, so the whole program would run on these files' std::string and std::vector.
target_compile_options(memspace PRIVATE -O1)
target_compile_definitions(memspace PRIVATE MEMSPACE_VERSION="${PROJECT_VERSION}")
target_link_libraries(memspace PRIVATE memspace_proptests memspace_backends CLI11::CLI11
                                       nlohmann_json::nlohmann_json)
set_target_properties(memspace PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_subdirectory(fuzz)
add_subdirectory(gpu)
add_subdirectory(bench)
