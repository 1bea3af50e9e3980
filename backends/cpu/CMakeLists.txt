# Only Highway's headers are used, so the program needs no library of its at run time.
find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)

memspace_sources(sources .)
memspace_library(cpu ${sources})
target_include_directories(memspace_cpu SYSTEM PRIVATE ${HIGHWAY_INCLUDE_DIR})
# Its assertions, which an unoptimised build turns on, would need the library.
target_compile_definitions(memspace_cpu PRIVATE HWY_IS_DEBUG_BUILD=0)
target_link_libraries(memspace_cpu PUBLIC memspace_runtime Threads::Threads)
target_link_libraries(memspace_backends PUBLIC memspace_cpu)

# The copy loops once more, with the hook of copy/fault_hook.h. In a test program that links these
# objects, they take the place of the library's. Optimising them would cost more than it saves.
if(MEMSPACE_TESTS)
  memspace_sources(sources copy)
  add_library(memspace_hooked_copy OBJECT EXCLUDE_FROM_ALL ${sources})
  memspace_options(memspace_hooked_copy)
  memspace_unify(memspace_hooked_copy)
  target_include_directories(memspace_hooked_copy SYSTEM PRIVATE ${HIGHWAY_INCLUDE_DIR})
  target_compile_definitions(memspace_hooked_copy PUBLIC MEMSPACE_FAULT_HOOK PRIVATE HWY_IS_DEBUG_BUILD=0)
  target_compile_options(memspace_hooked_copy PRIVATE -Og)
  target_link_libraries(memspace_hooked_copy PRIVATE memspace_runtime)
  set_target_properties(memspace_hooked_copy PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endif()
memspace_tests(cpu memspace_cpu)
