if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set(levels baseline avx2 avx512 avx512_bf16)
    set(W2V_GEMM onednn CACHE STRING "The library for matrix products: onednn or openblas")
else()
    set(levels baseline)
    set(W2V_GEMM openblas CACHE STRING "The library for matrix products: onednn or openblas")
endif()
set(avx2_flags -mavx2 -mfma)
set(avx512_flags ${avx2_flags} -mavx512f -mavx512dq -mavx512bw -mavx512vl -mprefer-vector-width=512)
set(avx512_bf16_flags ${avx512_flags} -mavx512bf16 -mavx512vnni)

add_library(cpu STATIC cpu.c levels.c blas_${W2V_GEMM}.c)
target_link_libraries(cpu PUBLIC kernels)
if(W2V_GEMM STREQUAL onednn)
    find_library(ONEDNN dnnl REQUIRED)
    target_link_libraries(cpu PRIVATE ${ONEDNN})
else()
    pkg_check_modules(OPENBLAS REQUIRED IMPORTED_TARGET openblas)
    target_link_libraries(cpu PRIVATE PkgConfig::OPENBLAS)
endif()

# The innermost loop is faster where it lies in two lines of the instruction cache than in three.
set_source_files_properties(attention.c rounded_product.c staged_product.c tiled_product.c
    PROPERTIES COMPILE_OPTIONS -falign-loops=64)

# The ops are compiled once for each instruction set; levels.c chooses among them at run time.
foreach(level ${levels})
    add_library(cpu_${level} OBJECT attention.c bf16_factors.c gemm.c group_conv.c int8_factors.c peak.c
        rounded_product.c staged_product.c tiled_product.c)
    if(NOT level STREQUAL avx512_bf16)
        target_sources(cpu_${level} PRIVATE contrastive.c ctc.c elementwise.c norm.c optimizer.c quantizer.c
            wave_conv.c weight_norm.c)
    endif()
    if(level STREQUAL avx2)
        target_sources(cpu_avx2 PRIVATE int8_by_shifts.c)
    endif()
    target_compile_definitions(cpu_${level} PRIVATE CPU_LEVEL=${level})
    target_compile_options(cpu_${level} PRIVATE -ffp-contract=fast -fno-math-errno ${${level}_flags})
    target_link_libraries(cpu_${level} PRIVATE kernels)
    target_sources(cpu PRIVATE $<TARGET_OBJECTS:cpu_${level}>)
endforeach()
