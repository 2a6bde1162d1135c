# It calls back into the program, for the bytes of a file and for memory.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(w2v-ffmpeg MODULE ${sources})
target_link_libraries(w2v-ffmpeg PRIVATE PkgConfig::FFMPEG PkgConfig::XXHASH Threads::Threads m)
set_target_properties(w2v-ffmpeg PROPERTIES C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS w2v-ffmpeg DESTINATION ${CMAKE_INSTALL_LIBDIR}/w2v COMPONENT ffmpeg)
