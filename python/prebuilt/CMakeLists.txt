# What the `wheel` target has pip build: nothing, then the installation of the
# binaries in FUSE_BUILD_DIR.
cmake_minimum_required(VERSION 3.25)
project(FusePrebuilt LANGUAGES NONE)

add_custom_target(FuseWheelContents)
install(SCRIPT ${FUSE_BUILD_DIR}/python/cmake_install.cmake COMPONENT python)
