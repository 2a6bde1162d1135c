# Each NAME_fuzzer.c is a libFuzzer target. Without W2V_FUZZ they are only compiled, so that they keep up with the code.
# A target links only its own parser's libraries: with the sanitizers, the CPU's kernels are slow to compile.
function(add_fuzzer name)
    add_library(${name}_target OBJECT ${name}_fuzzer.c)
    target_link_libraries(${name}_target PUBLIC ${ARGN})
    if(W2V_FUZZ)
        add_executable(${name}_fuzzer $<TARGET_OBJECTS:${name}_target>)
        target_link_libraries(${name}_fuzzer PRIVATE fuzz_input ${ARGN} -fsanitize=fuzzer)
        set_target_properties(${name}_fuzzer PROPERTIES ENABLE_EXPORTS ON) # for the FFmpeg module
    endif()
endfunction()

add_library(fuzz_input STATIC input.c)
target_link_libraries(fuzz_input PUBLIC base)

set(store ${PROJECT_SOURCE_DIR}/src/store)
add_library(fuzzed_store STATIC ${store}/pretrained.c ${store}/state_file.c ${store}/checkpoint_names.c)
target_link_libraries(fuzzed_store PUBLIC files settings)

add_fuzzer(annotations sources)
add_fuzzer(arpa search)
add_fuzzer(audio audio)
add_fuzzer(config settings)
add_fuzzer(manifest sources)
add_fuzzer(safetensors files)
add_fuzzer(tar sources)
add_fuzzer(torch fuzzed_store)
add_fuzzer(yaml recipe)
