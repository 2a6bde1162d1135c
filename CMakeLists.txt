cmake_minimum_required(VERSION 3.22)
project(w2v VERSION 0.2.0 LANGUAGES C)
find_package(PkgConfig REQUIRED)

if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_C_COMPILER_VERSION VERSION_LESS 11)
    message(NOTICE "w2v needs GCC 11 or later, and this is ${CMAKE_C_COMPILER_VERSION}. environment.yml brings a newer one.")
endif()

# Not by pkg-config: conda has no Criterion, and its pkg-config does not see the system's.
find_path(CRITERION_INCLUDE criterion/criterion.h)
find_library(CRITERION_LIBRARY criterion PATH_SUFFIXES ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
if(CRITERION_INCLUDE AND CRITERION_LIBRARY)
    set(has_criterion ON)
endif()
option(W2V_TESTS "Build the tests" ${has_criterion})
option(W2V_CUDA "Build the CUDA back end if a toolkit, cuDNN and NCCL are found" ON)
option(W2V_FFMPEG "Build the module for M4A, WebM and the like if FFmpeg's libraries are found" ON)
option(W2V_WERROR "Treat warnings as errors" OFF)
option(W2V_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(W2V_FUZZ "Build the fuzz targets, with clang; implies W2V_SANITIZE" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON) # installed programs find the libraries that they were built with

include(GNUInstallDirs)
find_package(MPI REQUIRED COMPONENTS C)
find_package(OpenMP REQUIRED COMPONENTS C)
find_package(Threads REQUIRED)
find_package(Iconv REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.13)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash>=0.8)
pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(EXPAT REQUIRED IMPORTED_TARGET expat)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(ZIP REQUIRED IMPORTED_TARGET libzip>=1.4)
pkg_check_modules(AUDIO REQUIRED IMPORTED_TARGET sndfile>=1.0.31 flac>=1.3.3 libmpg123>=1.26 ogg vorbis opus soxr)
if(W2V_FFMPEG)
    pkg_check_modules(FFMPEG IMPORTED_TARGET libavformat>=58.76 libavcodec>=58.134 libavutil) # FFmpeg 4.4
endif()

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE W2V_VERSION="${PROJECT_VERSION}")

# Arguments left out of an initialiser are zero on purpose, everywhere.
set(C_WARNINGS -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes
    -Wcast-qual -Wvla -Wformat=2 -Wno-format-nonliteral -Wno-missing-field-initializers
    $<$<C_COMPILER_ID:GNU>:-Wno-format-truncation> $<$<C_COMPILER_ID:GNU>:-Werror=designated-init>
    $<$<BOOL:${W2V_WERROR}>:-Werror>)
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${C_WARNINGS}>")

set(SANITIZERS -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
if(W2V_FUZZ)
    set(W2V_SANITIZE ON)
    add_compile_options(-fsanitize=fuzzer-no-link)
endif()
if(W2V_SANITIZE)
    add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${SANITIZERS}>")
    add_link_options(${SANITIZERS})
endif()

# A library of a folder's C files, and what it uses. .ci/check-includes holds the includes to the same order.
function(add_folder name folder)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
    list(FILTER sources EXCLUDE REGEX /main\\.c$)
    add_library(${name} STATIC ${sources})
    target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

add_folder(base base PkgConfig::JANSSON PkgConfig::UTF8PROC PkgConfig::XXHASH PkgConfig::ZLIB Iconv::Iconv
    OpenMP::OpenMP_C Threads::Threads m)
file(RELATIVE_PATH module_dir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/w2v)
target_compile_definitions(base PRIVATE W2V_MODULE_DIR="${module_dir}")

add_folder(kernels kernels base ${CMAKE_DL_LIBS})
add_subdirectory(kernels/cpu)

if(W2V_CUDA)
    include(cmake/find_cuda.cmake)
endif()
if(TARGET cuda_headers AND NOT W2V_SANITIZE) # the driver does not work under AddressSanitizer
    add_subdirectory(kernels/cuda)
endif()

add_folder(model model kernels)
add_folder(objectives model/objectives model)
add_folder(formats model/formats base PkgConfig::ZIP)
add_folder(files model/files objectives formats)

add_folder(audio data/audio base PkgConfig::AUDIO ${CMAKE_DL_LIBS})
if(W2V_FFMPEG AND FFMPEG_FOUND)
    add_subdirectory(data/audio/ffmpeg)
    add_dependencies(audio w2v-ffmpeg)
endif()
add_folder(text data/text base)
add_folder(sources data/sources audio text PkgConfig::EXPAT)
add_folder(recordings data/recordings sources)
add_folder(sampling data/sampling recordings)
add_folder(data data sampling)

add_folder(dist dist kernels)
target_link_libraries(dist PRIVATE MPI::MPI_C)

add_folder(settings src/settings objectives sampling)
add_folder(recipe src/recipe settings files PkgConfig::YAML)
add_folder(spelling src/spelling files text)
add_folder(recognition src/recognition spelling audio)
add_folder(alignment src/alignment recognition)
add_folder(ngrams src/ngrams base)
add_folder(search src/search recognition ngrams)
add_folder(corpus src/corpus settings recognition data dist)
add_folder(engine src/engine corpus cpu)
add_folder(store src/store engine)
add_folder(monitor src/monitor store)
add_folder(selftest src/selftest engine)
add_folder(program src dist cpu PkgConfig::AUDIO PkgConfig::ZIP PkgConfig::YAML PkgConfig::EXPAT)
add_folder(train src/train program monitor selftest recipe)
add_folder(outputs src/outputs base)
add_folder(jobs src/jobs monitor search outputs)
add_folder(eval src/eval program jobs alignment selftest)
add_folder(eval_maths src/eval/maths base)
add_folder(eval_probe src/eval/probe eval eval_maths)
add_folder(eval_score src/eval/score eval eval_maths)
add_folder(eval_report src/eval/report store outputs)

# What --version says of the build.
add_custom_target(commit BYPRODUCTS commit.c VERBATIM COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR}
    -DOUTPUT=${PROJECT_BINARY_DIR}/commit.c -P ${PROJECT_SOURCE_DIR}/cmake/commit.cmake)
add_dependencies(program commit)
target_sources(program PRIVATE ${PROJECT_BINARY_DIR}/commit.c)
target_compile_definitions(program PRIVATE BUILT_WITH_MPG123="${AUDIO_libmpg123_VERSION}"
    BUILT_WITH_COMPILER="${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}")
if(TARGET w2v-cuda)
    target_compile_definitions(program PRIVATE BUILT_WITH_GPU="${GPU_VERSIONS} \(when built\)")
else()
    target_compile_definitions(program PRIVATE BUILT_WITH_GPU="not built")
endif()

add_library(programs INTERFACE)
target_link_libraries(programs INTERFACE train eval_probe eval_score eval_report)

foreach(program train eval)
    add_executable(w2v-${program} src/${program}/main.c)
    target_link_libraries(w2v-${program} PRIVATE programs)
    set_target_properties(w2v-${program} PROPERTIES ENABLE_EXPORTS ON) # the modules call back
endforeach()
add_custom_target(products DEPENDS w2v-train w2v-eval $<TARGET_NAME_IF_EXISTS:w2v-cuda>)
add_subdirectory(packaging)

if(W2V_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
