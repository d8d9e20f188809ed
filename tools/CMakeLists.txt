foreach(tool fuse-opt fuse-run)
  add_executable(${tool} ${tool}/${tool}.cpp)
  target_include_directories(${tool} PRIVATE ${PROJECT_SOURCE_DIR}/include
                             ${PROJECT_SOURCE_DIR}/lib)
  target_link_libraries(${tool} PRIVATE Fuse)
endforeach()
