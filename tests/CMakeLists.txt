if(NOT has_criterion)
    message(FATAL_ERROR "The tests need Criterion 2.4, which conda-forge does not have. Install it in any folder, and "
        "name that folder in the environment variable CMAKE_PREFIX_PATH; see docs/installing.md.")
endif()
# It may lie among a system's headers and libraries, which must not hide those of a conda environment. So its headers
# come last, and its library is reached through a folder of its own.
file(GLOB versions ${CRITERION_LIBRARY}*)
file(COPY ${versions} DESTINATION criterion FOLLOW_SYMLINK_CHAIN)
cmake_path(GET CRITERION_LIBRARY FILENAME library)
add_library(criterion INTERFACE)
target_compile_options(criterion INTERFACE -idirafter${CRITERION_INCLUDE})
target_link_libraries(criterion INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/criterion/${library})

# Tests mix integers and floats freely, and ops take a device whether they need it or not.
add_compile_options($<$<COMPILE_LANGUAGE:C>:-Wno-conversion> -Wno-unused-parameter)
add_compile_definitions(SOURCE_DIR="${PROJECT_SOURCE_DIR}" BUILD_DIR="${PROJECT_BINARY_DIR}")

add_folder(test_reference reference programs)
add_folder(test_support support test_reference criterion)

# Under the sanitizers, checking the references' own arithmetic would take longer than the ops that they check.
file(GLOB references reference/*.c)
set_source_files_properties(${references} PROPERTIES COMPILE_OPTIONS -fno-sanitize=undefined)

# w2v-train's own code, with the calls that scripted.c names going through that file.
file(STRINGS scripted.c wrapped REGEX "^WRAP")
list(TRANSFORM wrapped REPLACE "^WRAP[^,]*, ([a-z_]+),.*" "LINKER:--wrap=\\1")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS scripted.c)
add_executable(scripted-train ${PROJECT_SOURCE_DIR}/src/train/main.c scripted.c)
target_link_libraries(scripted-train PRIVATE programs)
target_link_options(scripted-train PRIVATE ${wrapped})
set_target_properties(scripted-train PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_executable(settings-tables settings_tables.c)
target_link_libraries(settings-tables PRIVATE settings)
set_target_properties(settings-tables PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_executable(compare-audio compare_audio.c)
target_link_libraries(compare-audio PRIVATE audio)
set_target_properties(compare-audio PROPERTIES ENABLE_EXPORTS ON RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Preloaded by support/faulty, into programs with and without the sanitizers.
add_library(faults MODULE support/faults/calls.c support/faults/rules.c)
target_link_libraries(faults PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(faults PRIVATE -fno-sanitize=all)
target_link_options(faults PRIVATE -fno-sanitize=all)
set_target_properties(faults PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Criterion passes a test that leaks unless the sanitizer aborts. The tests' own threads sleep while they wait, since
# they oversubscribe; the programs that they start do not inherit that.
set(TEST_ENVIRONMENT ASAN_OPTIONS=abort_on_error=1 OMP_WAIT_POLICY=passive)

# Builds NAME_test.c into one program, which is one CTest test.
function(add_suite name label)
    add_executable(${name}_test ${name}_test.c)
    target_link_libraries(${name}_test PRIVATE test_support ${ARGN})
    set_target_properties(${name}_test PROPERTIES ENABLE_EXPORTS ON)
    add_dependencies(${name}_test w2v-train w2v-eval faults)
    add_test(NAME ${name} COMMAND ${name}_test --jobs 1)
    set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 900 ENVIRONMENT "${TEST_ENVIRONMENT}")
endfunction()

add_suite(parity parity)
foreach(name audio clip_queue cpu_gemm cpu_ops cpu_rounding frozen_parts model muon_step sampling)
    add_suite(${name} unit)
endforeach()
foreach(name bad_models corpus encodings indexing manifests outage pictures pretrained resume scaling settings sources survival training)
    add_suite(${name} programs)
endforeach()
add_dependencies(settings_test settings-tables)
foreach(name advice changing_course fitting hydra joining labels muon planning precision recipes sharding split
             writing_systems)
    add_suite(${name} programs)
endforeach()
foreach(name best chaos fine_tuning odd_names output stopping storage watchdog)
    add_suite(${name} programs)
endforeach()
add_dependencies(watchdog_test scripted-train)
add_dependencies(scaling_test scripted-train)
add_dependencies(survival_test scripted-train)
foreach(name annotations channels pauses)
    add_suite(${name} programs)
endforeach()
foreach(name damage media times)
    add_suite(${name} programs)
    target_compile_definitions(${name}_test PRIVATE HAS_MODULE=$<TARGET_EXISTS:w2v-ffmpeg>)
endforeach()
add_suite(launching programs)
add_dependencies(launching_test scripted-train)
add_suite(installing programs)
add_dependencies(installing_test products)
foreach(name alignment eval_maths ngrams search spelling word_times)
    add_suite(${name} unit)
endforeach()
foreach(name compare features lm probe score search transcribe)
    add_suite(eval_${name} programs)
endforeach()

add_suite(jobs programs)
add_suite(long_recordings programs)
add_suite(toolkits programs)
add_suite(manual programs)
add_suite(objectives programs)
add_subdirectory(toy)
add_dependencies(objectives_test toy-train toy-eval)

add_subdirectory(fuzz)

if(TARGET cuda_headers AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64) # its threads switch stacks in x86 assembly
    add_subdirectory(cuda)
else()
    foreach(label cuda gpu)
        add_test(NAME ${label} COMMAND ${CMAKE_COMMAND} -E echo "skipped: needs the CUDA toolkit on x86-64")
        set_tests_properties(${label} PROPERTIES LABELS ${label} SKIP_REGULAR_EXPRESSION skipped)
    endforeach()
endif()
