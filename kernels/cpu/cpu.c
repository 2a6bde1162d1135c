#include "kernels/cpu/cpu.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/machine.h"
#include "kernels/cpu/blas.h"
#include "kernels/cpu/internal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__
#include <pmmintrin.h>
#endif

typedef struct {
    Device device;
    int threads;
    CpuLevel level;
    Precision factors;
    bool prefers_library, prefers_shifts;
    float *scratch;
    int64_t scratch_count;
} Cpu;

struct Event {
    double seconds;
};

static void *allocate_memory(Device *device, int64_t bytes) {
    (void)device;
    return try_allocate_aligned(bytes);
}

static int64_t available_memory(Device *device) {
    (void)device;
    return available_host_memory();
}

static void release_memory(Device *device, void *memory) {
    (void)device;
    free(memory);
}

static int64_t peak_memory(Device *device) {
    (void)device;
    return peak_resident_memory();
}

/* Scratch is small here, and grows on first use. */
static bool commit_plans(Device *device, Error *error) {
    (void)device, (void)error;
    return true;
}

static void name_range(Device *device, const char *name) {
    (void)device, (void)name;
}

static void copy(Device *device, Stream stream, void *to, const void *from, int64_t bytes) {
    (void)device, (void)stream;
    copy_in_parallel(to, from, bytes);
}

static Event *create_event(Device *device) {
    (void)device;
    return NEW(Event, 1);
}

static void destroy_event(Device *device, Event *event) {
    release_memory(device, event);
}

static void record(Device *device, Stream stream, Event *event) {
    (void)device, (void)stream;
    event->seconds = clock_seconds();
}

static double seconds_between(Device *device, Event *start, Event *end) {
    (void)device;
    return end->seconds - start->seconds;
}

/* Every call is done when it returns, so there is never anything to wait for. */
static void stream_wait(Device *device, Stream stream, Event *event) {
    (void)device, (void)stream, (void)event;
}

static void finish(Device *device, Stream stream) {
    (void)device, (void)stream;
}

static void host_wait(Device *device, Event *event) {
    (void)device, (void)event;
}

static void close_cpu(Device *device) {
    free(((Cpu *)device)->scratch);
    free(device);
}

Scratch cpu_scratch(Device *device, int64_t each, int64_t shared) {
    Cpu *cpu = (Cpu *)device;
    REQUIRE(cpu->threads == 1 || !omp_in_parallel()); /* a nested team would be smaller */
    omp_set_num_threads(cpu->threads);
    each = round_up(each, CACHE_LINE_FLOATS);
    shared = round_up(shared, CACHE_LINE_FLOATS);
    const int64_t count = shared + each * cpu->threads;
    if (!cpu->scratch || count > cpu->scratch_count) {
        free(cpu->scratch);
        cpu->scratch = allocate_memory(device, count * (int64_t)sizeof(float));
        cpu->scratch_count = count;
        if (!cpu->scratch)
            fatal("out of memory: cannot allocate %.0f MiB", (double)count * sizeof(float) / MIB);
    }
    return (Scratch){cpu->scratch, cpu->scratch + shared, each, cpu->threads};
}

void clear_thread_sums(Scratch scratch, int64_t count) {
    for (int64_t thread = 0; thread < scratch.threads; thread++)
        memset(scratch.first + thread * scratch.each, 0, (size_t)count * sizeof(float));
}

void add_thread_sums(Scratch scratch, int64_t offset, Tensor sums) {
    for (int64_t thread = 0; thread < scratch.threads; thread++)
        for (int64_t row = 0; row < sums.rows; row++) {
            const float *part = scratch.first + thread * scratch.each + offset + row * sums.cols;
            float *sum = row_of(sums, row);
            for (int64_t col = 0; col < sums.cols; col++)
                sum[col] += part[col];
        }
}

bool cpu_prefer_library(Device *device) {
    Cpu *cpu = (Cpu *)device;
    cpu->prefers_library = cpu->level == CPU_AVX512_BF16 && blas_has_bf16();
    return cpu->prefers_library;
}

bool cpu_prefers_library(const Device *device) {
    return ((const Cpu *)device)->prefers_library;
}

void cpu_prefer_shifts(Device *device, bool prefers) {
    ((Cpu *)device)->prefers_shifts = prefers;
}

bool cpu_prefers_shifts(const Device *device) {
    return ((const Cpu *)device)->prefers_shifts;
}

bool cpu_outruns_fp32(const Device *device, Precision precision) {
    const Cpu *cpu = (const Cpu *)device;
    if (precision == PRECISION_INT8)
        return cpu->level >= CPU_AVX2;
    return precision == PRECISION_BF16 && cpu->level == CPU_AVX512_BF16 &&
           (cpu->prefers_library || cpu_has_fast_bf16_vectors());
}

Precision cpu_factors(const Device *device) {
    return ((const Cpu *)device)->factors;
}

static const char *main_multiplier(const Cpu *cpu) {
    const Precision precision = cpu->device.precision;
    const bool is_library = precision == PRECISION_FP32 ? cpu->level != CPU_AVX2
                                                        : precision == PRECISION_BF16 && cpu->prefers_library;
    return is_library ? blas_name() : "own GEMM";
}

void cpu_set_precision(Device *device, Precision precision) {
    Cpu *cpu = (Cpu *)device;
    device->precision = cpu->factors = precision;
    if (precision == PRECISION_INT8)
        cpu->factors = cpu_outruns_fp32(device, PRECISION_BF16) ? PRECISION_BF16 : PRECISION_FP32;
    snprintf(device->description, sizeof device->description, "CPU (%s, %s)", cpu_level_name(cpu->level),
             main_multiplier(cpu));
}

/* Sharp softmaxes produce subnormal numbers, which cost some x86 processors a hundred cycles each. */
static void flush_subnormals(void) {
#ifdef __x86_64__
#pragma omp parallel
    _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
#endif
}

Device *cpu_open(int threads, CpuLevel level) {
    Cpu *cpu = NEW(Cpu, 1);
    cpu->threads = (int)min64(threads, omp_get_thread_limit());
    omp_set_dynamic(0);
    omp_set_num_threads(cpu->threads);
    flush_subnormals();
    blas_start();

    Device *device = &cpu->device;
    device->compute_type = TYPE_F32;
    device->is_host = true;
    device->runtime = (Runtime){
        .allocate = allocate_memory,
        .release = release_memory,
        .available_memory = available_memory,
        .peak_memory = peak_memory,
        .commit_plans = commit_plans,
        .allocate_pinned = allocate_memory,
        .release_pinned = release_memory,
        .upload = copy,
        .download = copy,
        .copy = copy,
        .create_event = create_event,
        .destroy_event = destroy_event,
        .record = record,
        .stream_wait = stream_wait,
        .seconds_between = seconds_between,
        .finish = finish,
        .host_wait = host_wait,
        .name_range = name_range,
        .close = close_cpu,
    };
    cpu->level = level;
    install_cpu_ops(device, level);
    if (level == CPU_AVX512_BF16 && blas_uses_amx())
        cpu_prefer_library(device);
    cpu_prefer_shifts(device, cpu_shifts_beside_one_multiplier());
    cpu_set_precision(device, PRECISION_FP32);
    return device;
}
