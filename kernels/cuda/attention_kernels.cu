/* The softmax of unfused attention, and the seed of the fused one. */
#include "kernels/cuda/grid.cuh"

/* −∞ in the padding, which no GEMM wrote. */
DEVICE Chunk scores_at(const SoftmaxJob &job, int64_t row, int64_t col) {
    return within(load_chunk(job.scores, row, col), col, job.frames, -INFINITY);
}

KERNEL(BLOCK) softmax_kernel(SoftmaxJob job) {
    const int64_t row = own_warp_row();
    if (row >= job.scores.rows)
        return;
    float largest = -INFINITY, sum = 0;
    FOR_WARP_CHUNKS (col, job.frames) {
        const Chunk scores = scores_at(job, row, col);
        FOR_CHUNK (i)
            largest = fmaxf(largest, scores.v[i]);
    }
    largest = warp_max(largest);
    FOR_WARP_CHUNKS (col, job.frames)
        sum += sum_of(exp_of(scores_at(job, row, col) - largest));
    sum = warp_sum(sum);
    if (threadIdx.x == 0)
        job.log_sums[row] = largest + logf(sum);
    FOR_WARP_CHUNKS (col, job.frames)
        store_chunk(job.probabilities, row, col,
                    exp_of(scores_at(job, row, col) - largest) * (1 / sum) *
                        dropout_factors(job.dropout, job.first_row + row, col, job.frames));
}

void gpu_softmax(Gpu *gpu, SoftmaxJob job) {
    launch(gpu, softmax_kernel, warp_grid(job.scores.rows), job);
}

/* dS = P·(drop(dP) − ⟨dO, O⟩) */
KERNEL(BLOCK) softmax_backward_kernel(SoftmaxJob job) {
    const int64_t row = own_warp_row(), size = job.output.cols / job.heads;
    if (row >= job.scores.rows)
        return;
    const int64_t first = row % job.frames * job.output.cols + row / job.frames * size;
    float expected = 0;
    for (int64_t i = first + threadIdx.x; i < first + size; i += WARP)
        expected += load_one(job.d_output, i) * load_one(job.output, i);
    expected = warp_sum(expected);
    FOR_WARP_CHUNKS (col, job.frames) {
        const Chunk p = exp_of(scores_at(job, row, col) - job.log_sums[row]);
        const Chunk kept = dropout_factors(job.dropout, job.first_row + row, col, job.frames);
        const Chunk d_p = within(load_chunk(job.d_probabilities, row, col), col, job.frames, 0);
        store_chunk(job.probabilities, row, col, p * kept);
        store_chunk(job.d_scores, row, col, p * (d_p * kept - expected));
    }
}

void gpu_softmax_backward(Gpu *gpu, SoftmaxJob job) {
    launch(gpu, softmax_backward_kernel, warp_grid(job.scores.rows), job);
}

/* A kernel's argument needs no pinned memory to outlive the call, as a copy's source would. */
KERNEL(WARP) seed_kernel(int64_t *seed_and_offset, int64_t seed) {
    seed_and_offset[threadIdx.x] = threadIdx.x == 0 ? seed : 0;
}

void gpu_write_seed(Gpu *gpu, void *seed_and_offset, RandomStream stream) {
    const RandomBlock block = random_block(stream, 0);
    launch(gpu, seed_kernel, block_grid(1, 4), (int64_t *)seed_and_offset,
           (int64_t)(block.word[0] >> 1) << 32 | block.word[1]);
}
