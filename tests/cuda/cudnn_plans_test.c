/* The real cuDNN, with no device, finds tensor-core engines for the model's graphs. */
#include "base/numbers.h"
#include "base/text_file.h"
#include "kernels/cuda/model_graphs.h"

#include <criterion/criterion.h>
#include <stdlib.h>

static void expect_plans(const char *card, bool deterministic) {
    const GraphShape attention[] = {{5, 781, 768, 12, .dropout = 0.1}, {3, 999, 1024, 16}};
    const GraphShape conv[] = {{5, 781, 768, 16, 128}, {43, 99, 768, 16, 128}, {3, 999, 1024, 16, 128}};
    char *properties;
    Error error;
    cr_assert(read_text_file(card, 1 << 20, &properties, &error), "%s", error.message);
    Graphs *graphs = graphs_open_for(properties, deterministic);
#define EXPECT_PLAN(describe, shape)                                                                  \
    cr_expect(plan_build(graphs, describe, shape), "%s: no plan for %s at width %d", card, #describe, \
              (int)(shape).width)
    for (int64_t i = 0; i < COUNT_OF(attention); i++) {
        if (!deterministic) {
            EXPECT_PLAN(attention_backward_atomic_graph, attention[i]);
            continue;
        }
        EXPECT_PLAN(attention_forward_graph, attention[i]);
        EXPECT_PLAN(attention_backward_graph, attention[i]);
    }
    for (int64_t i = 0; i < COUNT_OF(conv); i++) {
        if (!plan_build(graphs, conv_forward_graph, conv[i]))
            EXPECT_PLAN(conv_forward_flipped_graph, conv[i]);
        if (!plan_build(graphs, conv_data_gradient_graph, conv[i]))
            EXPECT_PLAN(conv_data_gradient_flipped_graph, conv[i]);
        EXPECT_PLAN(conv_filter_gradient_graph, conv[i]);
    }
    cr_expect_null(plan_build(graphs, attention_forward_graph, (GraphShape){5, 781, 720, 12}),
                   "heads of 60 have no engine");
    graphs_close(graphs);
    free(properties);
}

Test(cudnn_plans, h100) {
    expect_plans(SOURCE_DIR "/tests/data/h100.json", true);
    expect_plans(SOURCE_DIR "/tests/data/h100.json", false);
}

Test(cudnn_plans, a100) {
    expect_plans(SOURCE_DIR "/tests/data/a100.json", true);
    expect_plans(SOURCE_DIR "/tests/data/a100.json", false);
}
