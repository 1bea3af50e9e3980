# The benchmarks, where Google Benchmark is installed.
find_package(benchmark QUIET)
if(NOT PROJECT_IS_TOP_LEVEL OR NOT benchmark_FOUND)
  return()
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# These three are built only by name.
if(COMMAND memspace_compile_kernels)
  find_package(CUDAToolkit QUIET REQUIRED)
  add_executable(memspace-cuda-calls EXCLUDE_FROM_ALL cuda_calls.cpp)
  memspace_options(memspace-cuda-calls)
  target_link_libraries(memspace-cuda-calls PRIVATE memspace_proptests memspace_cuda
                                                    CUDA::cudart_static)
endif()
add_executable(memspace-all-to-all-bench EXCLUDE_FROM_ALL all_to_all.cpp)
memspace_options(memspace-all-to-all-bench)
target_link_libraries(memspace-all-to-all-bench PRIVATE memspace_model)
add_executable(memspace-layout-bench EXCLUDE_FROM_ALL layouts.cpp)
memspace_options(memspace-layout-bench)
target_link_libraries(memspace-layout-bench PRIVATE memspace_model benchmark::benchmark)

find_package(Eigen3 QUIET NO_MODULE)
if(MEMSPACE_SANITIZE OR NOT Eigen3_FOUND)
  return()
endif()
add_executable(memspace-bench copies.cpp cases.cpp eigen.cpp)
memspace_options(memspace-bench)
target_compile_definitions(memspace-bench PRIVATE
                           MEMSPACE_TRANSPOSES="${CMAKE_CURRENT_SOURCE_DIR}/transposes.tsv")
# The peer has no run-time dispatch, so it is given this processor's instructions.
set_source_files_properties(eigen.cpp PROPERTIES COMPILE_OPTIONS
                            "-march=native;-DNDEBUG;-Wno-uninitialized;-Wno-maybe-uninitialized")
target_link_libraries(memspace-bench PRIVATE memspace_cpu memspace_opencl benchmark::benchmark
                                             Eigen3::Eigen)
