/* Runs a kernel one block at a time, with each thread on a stack of its own. A warp runs alone as far as the
 * next barrier of the block, and a thread as far as the next exchange in its warp, so a missing barrier reads
 * stale data in one of the two orders. */
#include "tests/cuda/host/kernel_shim.h"

#include <algorithm>
#include <sanitizer/common_interface_defs.h>

#ifndef __SANITIZE_ADDRESS__
#define __sanitizer_start_switch_fiber(...) (void)0
#define __sanitizer_finish_switch_fiber(...) (void)0
#endif

uint3 threadIdx, blockIdx;
dim3 blockDim, gridDim;
bool has_wrong_kernels;

enum { WARP = 32, MAX_THREADS = 1024, STACK_BYTES = 64 << 10, SAVED_REGISTERS = 6 };

/* Saves the callee's registers on this stack, and takes those of the other. swapcontext() is twenty times
 * slower. */
extern "C" void switch_stack(void **save, void *resume);
asm(".text\n"
    "switch_stack:\n"
    "    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
    "    mov %rsp, (%rdi)\n"
    "    mov %rsi, %rsp\n"
    "    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
    "    pop %rax; jmp *%rax\n");

enum State { RUNNING, AT_WARP_BARRIER, AT_BLOCK_BARRIER, FINISHED };

struct Thread {
    void *stack_pointer;
    State state;
    uint3 index;
    uint64_t offered[2]; /* by turns, so that a lane ahead does not overwrite what another has yet to read */
    int turn;
};

alignas(64) static char stacks[MAX_THREADS][STACK_BYTES + 192]; /* odd, so that they spread over the cache */
static Thread threads[MAX_THREADS], *current;
static const std::function<void()> *body;
static struct {
    void *stack_pointer;
    const void *bottom;
    size_t size;
} scheduler;

static void yield(State state) {
    [[maybe_unused]] void *fake_stack;
    current->state = state;
    __sanitizer_start_switch_fiber(&fake_stack, scheduler.bottom, scheduler.size);
    switch_stack(&current->stack_pointer, scheduler.stack_pointer);
    __sanitizer_finish_switch_fiber(fake_stack, &scheduler.bottom, &scheduler.size);
}

static void thread_main() {
    __sanitizer_finish_switch_fiber(nullptr, &scheduler.bottom, &scheduler.size);
    for (;;) {
        (*body)();
        yield(FINISHED);
    }
}

static void resume(Thread *thread) {
    char *stack = stacks[thread - threads];
    if (!thread->stack_pointer) {
        void **top = (void **)(stack + sizeof stacks[0]) - 2; /* aligned as after a call */
        *top = (void *)thread_main;
        thread->stack_pointer = top - SAVED_REGISTERS;
    }
    [[maybe_unused]] void *fake_stack;
    current = thread;
    threadIdx = thread->index;
    __sanitizer_start_switch_fiber(&fake_stack, stack, sizeof stacks[0]);
    switch_stack(&scheduler.stack_pointer, thread->stack_pointer);
    __sanitizer_finish_switch_fiber(fake_stack, nullptr, nullptr);
}

void __syncthreads() {
    yield(AT_BLOCK_BARRIER);
}

void __syncwarp() {
    yield(AT_WARP_BARRIER);
}

uint64_t exchange_in_warp(uint64_t bits, int lane_mask) {
    RULE(lane_mask < WARP && blockDim.x * blockDim.y * blockDim.z % WARP == 0);
    const int turn = current->turn ^= 1;
    current->offered[turn] = bits;
    __syncwarp();
    return threads[(current - threads) ^ lane_mask].offered[turn];
}

static int64_t in_order(int64_t index, int64_t count, bool reversed) {
    return reversed ? count - 1 - index : index;
}

/* Returns how many of its threads have finished. */
static int run_warp(Thread *lanes, int count, bool reversed) {
    for (;;) {
        int states[FINISHED + 1] = {};
        for (int i = 0; i < count; i++) {
            Thread *thread = &lanes[in_order(i, count, reversed)];
            if (thread->state != FINISHED)
                resume(thread);
            states[thread->state]++;
        }
        if (states[AT_WARP_BARRIER] == 0)
            return states[FINISHED];
        const bool every_lane_takes_part = states[AT_WARP_BARRIER] == count;
        RULE(every_lane_takes_part);
    }
}

static uint3 position_in(dim3 extent, int64_t index) {
    return {(unsigned)(index % extent.x), (unsigned)(index / extent.x % extent.y),
            (unsigned)(index / extent.x / extent.y)};
}

static void run_block(int count, bool reversed) {
    for (int i = 0; i < count; i++) {
        threads[i].state = RUNNING;
        threads[i].turn = 0;
    }
    const int warps = (count + WARP - 1) / WARP;
    for (int finished = 0; finished < count;) {
        finished = 0;
        for (int i = 0; i < warps; i++) {
            const int first = WARP * (int)in_order(i, warps, reversed);
            finished += run_warp(threads + first, std::min<int>(WARP, count - first), reversed);
        }
        const bool every_thread_reaches_the_barrier = finished == 0 || finished == count;
        RULE(every_thread_reaches_the_barrier);
    }
}

static void run_grid(dim3 blocks, dim3 block, const std::function<void()> &thread) {
    const bool reversed = setting("HOST_GPU_REVERSED", 0);
    const int64_t block_count = (int64_t)blocks.x * blocks.y * blocks.z;
    const int thread_count = (int)(block.x * block.y * block.z);
    has_wrong_kernels = has_fault("wrong-kernel");
    gridDim = blocks;
    blockDim = block;
    body = &thread;
    for (int i = 0; i < thread_count; i++)
        threads[i].index = position_in(block, i);
    for (int64_t i = 0; i < block_count; i++) {
        blockIdx = position_in(blocks, in_order(i, block_count, reversed));
        run_block(thread_count, reversed);
    }
}

void launch_kernel(const void *kernel, dim3 blocks, dim3 block, size_t shared, cudaStream_t stream,
                   std::function<void()> thread) {
    RULE(blocks.x >= 1 && blocks.x <= INT32_MAX && blocks.y >= 1 && blocks.y <= 65535 && blocks.z >= 1 &&
         blocks.z <= 65535);
    RULE(block.x * block.y * block.z >= 1 && block.x * block.y * block.z <= MAX_THREADS && block.z <= 64);
    RULE(shared == 0); /* all shared memory is static, so the compiler checks its size */
    if (host_gpu_counts.launches < (int64_t)std::size(host_gpu_counts.kernels))
        host_gpu_counts.kernels[host_gpu_counts.launches] = kernel;
    host_gpu_counts.launches++;
    if (!is_dry())
        enqueue(stream, [=, thread = std::move(thread)] { run_grid(blocks, block, thread); });
}
