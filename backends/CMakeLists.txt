# Each subfolder is a library; registry.cpp offers them all by name.
memspace_library(backends pin.cpp registry.cpp)
target_link_libraries(memspace_backends PUBLIC memspace_model PRIVATE nlohmann_json::nlohmann_json)

foreach(part runtime cpu cuda opencl remote pjrt)
  add_subdirectory(${part})
endforeach()
