configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

# Directories of tests that build programs of their own.
file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH directory)
  add_subdirectory(${directory})
endforeach()
