# The programs that tools/gpu-check gathers. They are built only by name.
if(NOT PROJECT_IS_TOP_LEVEL OR NOT COMMAND memspace_compile_kernels)
  return()
endif()
find_package(CUDAToolkit QUIET REQUIRED)

# Linked before memspace_cuda, these kernels take the place of its own. Code for one architecture
# serves the later ones of the same major version.
set(kernels ${CMAKE_CURRENT_BINARY_DIR}/kernels.o)
execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --list-gpu-code OUTPUT_VARIABLE known)
string(REGEX MATCHALL "[0-9]+" architectures "${known}")
list(FILTER architectures INCLUDE REGEX "^(75|80|90|100|110|120)$")
memspace_compile_kernels(${kernels} ${architectures})
add_custom_target(memspace-portable-kernels DEPENDS ${kernels})

# The command line again, from the same objects.
add_executable(memspace-portable EXCLUDE_FROM_ALL $<TARGET_OBJECTS:memspace> ${kernels})
target_link_libraries(memspace-portable PRIVATE $<TARGET_PROPERTY:memspace,LINK_LIBRARIES>)

memspace_sources(sources .)
add_executable(memspace-gpu EXCLUDE_FROM_ALL ${sources} ../bench/cases.cpp ${kernels})
target_compile_definitions(memspace-gpu PRIVATE MEMSPACE_TRANSPOSES="transposes.tsv")
target_link_libraries(memspace-gpu PRIVATE memspace_cuda CUDA::cudart_static)

foreach(program memspace-portable memspace-gpu)
  memspace_options(${program})
  add_dependencies(${program} memspace-portable-kernels)
  # DT_RPATH, unlike DT_RUNPATH, holds for the libraries' own libraries too.
  set_target_properties(${program} PROPERTIES LINKER_LANGUAGE CXX BUILD_WITH_INSTALL_RPATH ON
                                              INSTALL_RPATH "$ORIGIN/../lib")
  target_link_options(${program} PRIVATE LINKER:--disable-new-dtags)
endforeach()

memspace_tests(gpu memspace_proptests memspace_cuda CUDA::cudart_static)
if(MEMSPACE_TESTS)
  add_test(NAME CudaKernels.NeitherSpillNorDivide
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/kernel-report 90 ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
