file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(FuseRuntime STATIC ${sources})
target_include_directories(FuseRuntime
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(FuseRuntime PRIVATE -Wall)
find_package(Threads REQUIRED)
target_link_libraries(FuseRuntime PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
