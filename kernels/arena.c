#include "kernels/arena.h"

enum { ALIGNMENT = 256 };

Tensor arena_tensor(Arena *arena, DataType type, int64_t rows, int64_t cols) {
    Tensor tensor = tensor_placeholder(type, rows, cols);
    const int64_t offset = arena->used;
    arena->used += round_up(tensor_bytes(tensor), ALIGNMENT);
    if (arena->device->planning) {
        arena->peak = max64(arena->peak, arena->used);
    } else {
        REQUIRE(arena->used <= arena->capacity);
        tensor.data = arena->memory + offset;
    }
    return tensor;
}

bool arena_commit(Arena *arena, Error *error) {
    if (arena->peak <= arena->capacity)
        return true;
    arena_destroy(arena);
    arena->memory = arena->device->runtime.allocate(arena->device, arena->peak);
    if (!arena->memory)
        return FAIL(error, "cannot allocate %.0f MiB for activations on %s", (double)arena->peak / MIB,
                    arena->device->description);
    arena->capacity = arena->peak;
    return true;
}

void arena_destroy(Arena *arena) {
    if (arena->memory)
        arena->device->runtime.release(arena->device, arena->memory);
    arena->memory = NULL;
    arena->capacity = 0;
}
