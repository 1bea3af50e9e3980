# One libFuzzer program for each source here. tools/fuzz/run configures, builds and runs them.
option(MEMSPACE_FUZZ "Build the libFuzzer targets; needs Clang" OFF)
if(NOT MEMSPACE_FUZZ)
  return()
endif()

# Instrumented code is slow to compile. So a library loses the sources that match `unused`, which no
# reader reaches, and compiles the rest a subfolder at a time.
function(memspace_trim library unused)
  get_target_property(files ${library} SOURCES)
  get_target_property(folder ${library} SOURCE_DIR)
  list(FILTER files EXCLUDE REGEX "${unused}")
  set_target_properties(${library} PROPERTIES SOURCES "${files}" UNITY_BUILD ON
                        UNITY_BUILD_MODE GROUP)
  foreach(file ${files})
    cmake_path(GET file PARENT_PATH subfolder)
    string(MAKE_C_IDENTIFIER "in/${subfolder}" group)
    set_property(SOURCE ${folder}/${file} TARGET_DIRECTORY ${library} PROPERTY UNITY_GROUP ${group})
  endforeach()
endfunction()
memspace_trim(memspace_topology "(draw|probe|random|simpler)\\.cpp")
memspace_trim(memspace_model "^(judge|rules|simulate)[/.]|model_backend")
memspace_trim(memspace_remote "(client|server)\\.cpp")

memspace_sources(sources .)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  add_executable(fuzz_${name} ${source})
  memspace_options(fuzz_${name})
  target_link_libraries(fuzz_${name} PRIVATE memspace_model)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()
target_link_libraries(fuzz_protocol PRIVATE memspace_remote)
