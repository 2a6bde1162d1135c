/* The real cuDNN, with no device, finds tensor-core engines for the model's graphs. */
#include "base/numbers.h"
#include "base/text_file.h"
#include "kernels/cuda/engine_alternatives.h"
#include "kernels/cuda/model_graphs.h"
#include "kernels/gpu_limits.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#define CARD(name) SOURCE_DIR "/tests/data/" name ".json"

#define EXPECT_PLAN(graphs, describe, shape)                                                                \
    cr_expect(plan_build(graphs, describe, shape, NULL), "%s: no plan for %s at width %d, %d frames", card, \
              #describe, (int)(shape).width, (int)(shape).frames)

static Graphs *open_card(const char *card, bool deterministic) {
    char *properties;
    Error error;
    cr_assert(read_text_file(card, 1 << 20, &properties, &error), "%s", error.message);
    Graphs *graphs = graphs_open_for(properties, deterministic);
    free(properties);
    return graphs;
}

/* BASE with its dropout, LARGE without, and fine-tuning on clips of 60 s. Then inference, on the longest
 * clips and the shortest. All have the padding mask. */
static void expect_attention_plans(const char *card) {
    const GraphShape training[] = {{5, 781, 768, 12, .dropout = 0.1}, {3, 999, 1024, 16}, {3, 2999, 768, 12}};
    Graphs *deterministic = open_card(card, true), *any = open_card(card, false);
    for (int64_t i = 0; i < COUNT_OF(training); i++) {
        EXPECT_PLAN(deterministic, attention_forward_graph, training[i]);
        EXPECT_PLAN(deterministic, attention_backward_graph, training[i]);
        EXPECT_PLAN(any, attention_backward_atomic_graph, training[i]);
    }
    const GraphShape inference[] = {{10, 1500, 768, 12}, {1024, 4, 768, 12}};
    for (int64_t i = 0; i < COUNT_OF(inference); i++)
        EXPECT_PLAN(deterministic, attention_forward_graph, inference[i]);
    cr_expect_null(plan_build(deterministic, attention_forward_graph, (GraphShape){5, 781, 720, 12}, NULL),
                   "heads of 60 have no engine");
    graphs_close(deterministic);
    graphs_close(any);
}

/* BASE, LARGE, XLS-R 1B and 2B: long clips, short ones and a batch of inference. Then the quick self-test's.
 */
static void expect_conv_plans(const char *card, bool deterministic) {
    const int64_t widths[] = {768, 1024, 1280, 1920};
    GraphShape shapes[3 * COUNT_OF(widths) + 1] = {{3, 21, 48, 3, 16}}, *next = shapes + 1;
    for (int64_t i = 0; i < COUNT_OF(widths); i++) {
        *next++ = (GraphShape){5, 781, widths[i], 16, 128};
        *next++ = (GraphShape){43, 99, widths[i], 16, 128};
        *next++ = (GraphShape){10, 1500, widths[i], 16, 128};
    }
    Graphs *graphs = open_card(card, deterministic);
    for (const GraphShape *shape = shapes; shape < next; shape++) {
        EXPECT_PLAN(graphs, conv_forward_graph, *shape);
        if (!plan_build(graphs, conv_data_gradient_graph, *shape, NULL))
            EXPECT_PLAN(graphs, conv_flipped_graph, *shape);
        EXPECT_PLAN(graphs, conv_filter_gradient_graph, *shape);
    }
    graphs_close(graphs);
}

Test(cudnn_plans, h100) {
    expect_attention_plans(CARD("h100"));
    expect_conv_plans(CARD("h100"), true);
    expect_conv_plans(CARD("h100"), false);
}

/* Its heuristics offer nothing for BASE's forward convolution, so there the tiles are tried too. */
Test(cudnn_plans, an_h100_has_other_engines_to_time) {
    Graphs *graphs = open_card(CARD("h100"), true);
    Describe *const kinds[] = {conv_forward_graph, conv_filter_gradient_graph, attention_backward_graph};
    for (int i = 0; i < 3; i++) {
        const Plan *first = plan_build(
            graphs, kinds[i],
            i < 2 ? (GraphShape){5, 781, 768, 16, 128} : (GraphShape){5, 781, 768, 12, .dropout = 0.1}, NULL);
        cr_assert(first);
        StringList names = list_alternatives(graphs, first);
        cr_assert_gt(names.count, 0, "%s", first->graph.name);
        cr_expect(first->place > 0 || strstr(names.items[names.count - 1], " tile "));
        Plan *other = plan_alternative(graphs, first, names.items[names.count - 1]);
        cr_assert(other);
        plan_replace(graphs, other);
        string_list_free(&names);
    }
    graphs_close(graphs);
}

/* In as many clips as a group of the longest for fine-tuning has. */
Test(cudnn_plans, a_group_of_long_clips_keeps_within_the_workspace) {
    const AttentionOp op = {.output = {.cols = 768},
                            .qkv = {.cols = 2304},
                            .log_sums = {.cols = 1999},
                            .clips = 100,
                            .heads = 12};
    const char *card = CARD("h100");
    Graphs *graphs = open_card(card, true);
    EXPECT_PLAN(graphs, attention_backward_graph,
                ((GraphShape){fused_clips_at_once(&op, true), 1999, 768, 12}));
    graphs_close(graphs);
}

Test(cudnn_plans, a100) {
    expect_attention_plans(CARD("a100"));
    expect_conv_plans(CARD("a100"), true);
    expect_conv_plans(CARD("a100"), false);
}

Test(cudnn_plans, b200_with_its_own_deterministic_backward) {
    if (cudnnGetVersion() < 91900)
        cr_skip_test("this cuDNN lacks some of these engines");
    Graphs *graphs = open_card(CARD("b200"), true);
    const Plan *plan = plan_build(graphs, attention_backward_graph, (GraphShape){3, 999, 1024, 16},
                                  attention_backward_engine(100));
    cr_assert(plan);
    static char json[1 << 22];
    int64_t length;
    cr_assert_eq(cudnnBackendGetAttribute(plan->plan, CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION,
                                          CUDNN_TYPE_CHAR, sizeof json - 1, &length, json),
                 CUDNN_STATUS_SUCCESS);
    cr_expect(strstr(json, "sm100_flash_bprop"));
    const char *card = CARD("b200");
    EXPECT_PLAN(graphs, attention_forward_graph, plan->shape);
    graphs_close(graphs);
    expect_conv_plans(card, true);
}
