find_package(Threads REQUIRED)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

foreach(program plans first_call)
  string(REPLACE "_" "-" name capi-${program})
  add_executable(${name} Inputs/${program}.c)
  target_compile_options(${name} PRIVATE -Wall -O2)
  target_link_libraries(${name}
                        PRIVATE Fuse m Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
