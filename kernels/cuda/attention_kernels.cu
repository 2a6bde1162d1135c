/* The softmax of unfused attention. */
#include "kernels/cuda/grid.cuh"

/* None for a query in the clip's padding. */
DEVICE int64_t key_count(const SoftmaxJob &job, int64_t row) {
    const int64_t length = job.lengths ? job.lengths[row / (job.heads * job.frames)] : job.frames;
    return row % job.frames < length ? length : 0;
}

/* −∞ past the last key: in the clip's padding, and in the row's, which no GEMM wrote. */
DEVICE Chunk scores_at(const SoftmaxJob &job, int64_t row, int64_t col, int64_t keys) {
    return within(load_chunk(job.scores, row, col), col, keys, -INFINITY);
}

DEVICE float log_sum_exp(const SoftmaxJob &job, int64_t row, int64_t keys) {
    float largest = -INFINITY, sum = 0;
    FOR_WARP_CHUNKS (col, keys) {
        const Chunk scores = scores_at(job, row, col, keys);
        FOR_CHUNK (i)
            largest = fmaxf(largest, scores.v[i]);
    }
    largest = warp_max(largest);
    FOR_WARP_CHUNKS (col, keys)
        sum += sum_of(exp_of(scores_at(job, row, col, keys) - largest));
    return largest + logf(warp_sum(sum));
}

KERNEL(BLOCK) softmax_kernel(SoftmaxJob job) {
    const int64_t row = own_warp_row();
    if (row >= job.scores.rows)
        return;
    const int64_t keys = key_count(job, row);
    const float log_sum = keys > 0 ? log_sum_exp(job, row, keys) : 0;
    if (threadIdx.x == 0)
        job.log_sums[row] = log_sum;
    FOR_WARP_CHUNKS (col, job.frames)
        store_chunk(job.probabilities, row, col,
                    exp_of(scores_at(job, row, col, keys) - log_sum) *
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
    const int64_t keys = key_count(job, row);
    FOR_WARP_CHUNKS (col, job.frames) {
        const Chunk p = exp_of(scores_at(job, row, col, keys) - job.log_sums[row]);
        const Chunk kept = dropout_factors(job.dropout, job.first_row + row, col, job.frames);
        const Chunk d_p = within(load_chunk(job.d_probabilities, row, col), col, keys, 0);
        store_chunk(job.probabilities, row, col, p * kept);
        store_chunk(job.d_scores, row, col, p * (d_p * kept - expected));
    }
}

void gpu_softmax_backward(Gpu *gpu, SoftmaxJob job) {
    launch(gpu, softmax_backward_kernel, warp_grid(job.scores.rows), job);
}
