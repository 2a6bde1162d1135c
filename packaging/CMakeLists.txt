# What is installed, and the Debian packages that `cpack` makes of it.

set(shared ${CMAKE_INSTALL_DATADIR}/w2v)
install(TARGETS w2v-train w2v-eval COMPONENT programs)
install(DIRECTORY ../configs DESTINATION ${shared} COMPONENT programs
    PATTERN *.sh PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
install(PROGRAMS ../scripts/run-demo ../scripts/ranks DESTINATION ${shared}/scripts COMPONENT programs)
install(FILES ../README.md ../CHANGELOG.md TYPE DOC COMPONENT programs)
install(DIRECTORY ../docs TYPE DOC COMPONENT programs)

file(RELATIVE_PATH demo ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/w2v/scripts/run-demo)
file(CREATE_LINK ${demo} ${CMAKE_CURRENT_BINARY_DIR}/w2v-demo SYMBOLIC)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/w2v-demo TYPE BIN COMPONENT programs)

foreach(program w2v-train w2v-eval w2v-demo)
    set(page ${CMAKE_CURRENT_BINARY_DIR}/${program}.1)
    configure_file(${program}.1 ${page} @ONLY)
    file(ARCHIVE_CREATE OUTPUT ${page}.gz PATHS ${page} FORMAT raw COMPRESSION GZip)
    install(FILES ${page}.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT programs)
endforeach()
foreach(program w2v-train w2v-eval)
    install(FILES completion.bash RENAME ${program} DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        COMPONENT programs)
endforeach()

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The w2v maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "wav2vec 2.0 trainer")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEB_COMPONENT_INSTALL ON)
get_cmake_property(CPACK_COMPONENTS_ALL COMPONENTS) # unless it is named, a lone component loses its settings below
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)

set(CPACK_DEBIAN_PROGRAMS_PACKAGE_NAME w2v)
set(CPACK_DEBIAN_PROGRAMS_DESCRIPTION "Pretrains, fine-tunes and evaluates speech models, alone or under MPI.")
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_DEPENDS openmpi-bin)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_RECOMMENDS "asterisk-core-sounds-en-wav | flite, asterisk-core-sounds-en")
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_SUGGESTS "w2v-cuda, w2v-ffmpeg, bash-completion")

# So that w2v does not need FFmpeg's many libraries.
set(CPACK_DEBIAN_FFMPEG_PACKAGE_NAME w2v-ffmpeg)
set(CPACK_DEBIAN_FFMPEG_DESCRIPTION "Reads M4A, WebM, video and the like, through FFmpeg's libraries.")
set(CPACK_DEBIAN_FFMPEG_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_FFMPEG_PACKAGE_DEPENDS "w2v (= ${PROJECT_VERSION})")

# The CUDA module, which kernels/cuda installs, is a package of its own, so that w2v needs nothing of NVIDIA's.
# Their libraries are only recommended: many nodes have them from pip, conda or an installer, unknown to dpkg.
set(cuda ${CUDAToolkit_VERSION_MAJOR}-${CUDAToolkit_VERSION_MINOR})
set(CPACK_DEBIAN_CUDA_PACKAGE_NAME w2v-cuda)
set(CPACK_DEBIAN_CUDA_DESCRIPTION "The back end for NVIDIA's GPUs, built with ${GPU_VERSIONS}.")
set(CPACK_DEBIAN_CUDA_PACKAGE_DEPENDS "w2v (= ${PROJECT_VERSION}), libc6, libgcc-s1, libstdc++6")
set(CPACK_DEBIAN_CUDA_PACKAGE_RECOMMENDS
    "libcublas-${cuda}, cuda-nvrtc-${cuda}, libcudnn9-cuda-${CUDAToolkit_VERSION_MAJOR}, libnccl2")
include(CPack)
