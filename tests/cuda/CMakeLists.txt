# The CUDA back end's unmodified sources, built for the host against the stand-ins in host/.
enable_language(CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(backend ${PROJECT_SOURCE_DIR}/kernels/cuda)
file(GLOB backend_c CONFIGURE_DEPENDS ${backend}/*.c)
file(GLOB backend_cu CONFIGURE_DEPENDS ${backend}/*.cu)
file(GLOB stand_ins CONFIGURE_DEPENDS host/*.cpp)
set_source_files_properties(${backend_cu} PROPERTIES LANGUAGE CXX
    COMPILE_OPTIONS "-xc++;-include;${CMAKE_CURRENT_SOURCE_DIR}/host/kernel_shim.h")
if(NOT W2V_SANITIZE) # a misaligned access is fatal on a card, but not on the host
    set_property(SOURCE ${backend_cu} APPEND PROPERTY COMPILE_OPTIONS -fsanitize=alignment -fsanitize-undefined-trap-on-error)
endif()

add_library(host-gpu MODULE ${backend_c} ${backend_cu} ${stand_ins})
target_compile_options(host-gpu PRIVATE -O2 -fno-strict-aliasing -fopenmp-simd -fno-semantic-interposition
    $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wno-unknown-pragmas>)
target_compile_definitions(host-gpu PRIVATE OMPI_SKIP_MPICXX)
target_link_libraries(host-gpu PRIVATE cuda_headers MPI::MPI_C ${CMAKE_DL_LIBS})
target_link_options(host-gpu PRIVATE -Wl,-Bsymbolic)
if(HOST_GPU_COVERAGE) # for ./coverage
    set_property(SOURCE ${backend_c} ${backend_cu} APPEND PROPERTY COMPILE_OPTIONS --coverage)
    target_link_options(host-gpu PRIVATE --coverage)
endif()

# The CPU's ops with every stored value rounded as on a GPU; docs/figures.md uses it.
add_library(rounding-cpu MODULE rounding_cpu.c)

foreach(name host_attention host_choices host_eval host_faults host_first_use host_floor host_inference
        host_joining host_muon host_ops host_parity host_programs host_selftest host_sizes host_tuning host_updates)
    add_suite(${name} cuda cuda_headers ${CMAKE_DL_LIBS})
    add_dependencies(${name}_test host-gpu)
endforeach()
target_sources(host_updates_test PRIVATE host_bench_test.c)
target_sources(host_ops_test PRIVATE host_edges_test.c host_gelu_test.c)

add_library(broken-driver SHARED broken_driver.c)
set_target_properties(broken-driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY broken-driver)
add_dependencies(host_faults_test broken-driver)

file(STRINGS ${CUDNN_INCLUDE}/cudnn_version.h before_9_8 REGEX "define CUDNN_MINOR [0-7]$")
if(TARGET w2v-cuda AND before_9_8)
    message(NOTICE "Leaving out the test cudnn_plans: before version 9.8, cuDNN cannot plan without a device.")
elseif(TARGET w2v-cuda)
    # cuDNN loads what it compiles through the driver, so it gets one that accepts anything.
    set(driver ${CMAKE_CURRENT_BINARY_DIR}/driver)
    find_file(DRIVER_STUB libcuda.so HINTS ${CUDAToolkit_LIBRARY_DIR}/stubs REQUIRED NO_DEFAULT_PATH)
    add_custom_command(OUTPUT ${driver}.c DEPENDS make-driver
        COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/make-driver ${DRIVER_STUB} > ${driver}.c)
    add_library(driver SHARED ${driver}.c)
    target_compile_options(driver PRIVATE -w)
    set_target_properties(driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${driver})

    add_suite(cudnn_plans cuda cuda_headers ${CUDNN_LIBRARY})
    target_sources(cudnn_plans_test PRIVATE ${backend}/engine_alternatives.c ${backend}/engines.c ${backend}/graph.c
        ${backend}/model_graphs.c ${backend}/plans.c)
    add_dependencies(cudnn_plans_test driver)
    set_property(TEST cudnn_plans APPEND PROPERTY ENVIRONMENT LD_LIBRARY_PATH=${driver}:${CUDAToolkit_LIBRARY_DIR})
endif()

if(TARGET w2v-cuda)
    add_suite(real_gpu gpu)
    add_dependencies(real_gpu_test w2v-cuda)
    set_tests_properties(real_gpu PROPERTIES SKIP_REGULAR_EXPRESSION "skipped: no NVIDIA card")
    add_dependencies(host_faults_test real_gpu_test)
    target_compile_definitions(host_faults_test PRIVATE REAL_GPU_TEST="$<TARGET_FILE:real_gpu_test>")
endif()
