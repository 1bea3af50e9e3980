option(MEMSPACE_CUDA "Build the cuda and cuda-sim backends if the CUDA Toolkit is found" ON)
set(MEMSPACE_CUDA_ARCHITECTURES "90" CACHE STRING
    "GPUs that get machine code; any other from sm_75 on compiles the PTX when it starts")

if(MEMSPACE_CUDA)
  find_package(CUDAToolkit 12.0 QUIET)
endif()

if(NOT MEMSPACE_CUDA OR NOT CUDAToolkit_FOUND)
  if(MEMSPACE_CUDA)
    string(CONCAT why "cuda and cuda-sim are not in this build: no CUDA Toolkit 12 or 13 was found. "
           "Run tools/setup/cuda, which installs one, and give CMake the folder that it prints "
           "as -DCUDAToolkit_ROOT=FOLDER")
  else()
    set(why "cuda and cuda-sim are not in this build. Configure it with -DMEMSPACE_CUDA=ON")
  endif()
  message(STATUS "${why}")
  memspace_library(cuda absent/backends.cpp)
  target_compile_definitions(memspace_cuda PRIVATE MEMSPACE_NO_CUDA="${why}")
  target_link_libraries(memspace_cuda PUBLIC memspace_runtime)
  target_link_libraries(memspace_backends PUBLIC memspace_cuda)
  return()
endif()

find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS context)

# Compiles the kernels to `object`, for the architectures that follow. One file does not need
# CMake's CUDA language, whose checks take longer than the compilation.
function(memspace_compile_kernels object)
  set(targets -gencode=arch=compute_75,code=compute_75)
  foreach(architecture IN LISTS ARGN)
    list(APPEND targets -gencode=arch=compute_${architecture},code=sm_${architecture})
  endforeach()
  set(folder ${PROJECT_SOURCE_DIR}/backends/cuda/kernels)
  add_custom_command(
    OUTPUT ${object}
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++20 -lineinfo ${targets} -Xcompiler=-fPIC
            -Xptxas=--warn-on-spills,--warn-on-local-memory-usage
            -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/backends/include
            -c ${folder}/kernels.cu -o ${object}
    DEPENDS ${folder}/kernels.cu ${folder}/kernels.h ${folder}/device.h
            ${PROJECT_SOURCE_DIR}/backends/include/memspace/nest.h
            ${PROJECT_SOURCE_DIR}/backends/runtime/convert.h
    VERBATIM)
endfunction()

memspace_compile_kernels(${CMAKE_CURRENT_BINARY_DIR}/kernels.o ${MEMSPACE_CUDA_ARCHITECTURES})
memspace_sources(sources .)
list(FILTER sources EXCLUDE REGEX "(^|/)absent/")
memspace_library(cuda ${sources} ${CMAKE_CURRENT_BINARY_DIR}/kernels.o)
target_link_libraries(memspace_cuda PUBLIC memspace_runtime
                                    PRIVATE memspace_cpu CUDA::cudart_static Boost::context)
target_link_libraries(memspace_backends PUBLIC memspace_cuda)
memspace_tests(cuda memspace_cuda CUDA::cudart_static)
