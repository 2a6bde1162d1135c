#include "src/engine/rehearsal.h"

#include "base/alloc.h"
#include "base/json.h"
#include "dist/world.h"
#include "kernels/op_costs.h"
#include "src/corpus/corpus.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Questions questions;
    json_t *places; /* among them, by name */
} Listener;

static void note_question(void *context, const Question *question) {
    Listener *listener = context;
    Questions *questions = &listener->questions;
    const json_t *known = json_object_get(listener->places, question->name);
    const int64_t place = known ? json_integer_value(known) : questions->count;
    if (!known) {
        json_object_set_new(listener->places, question->name, json_integer(place));
        RaisedQuestion *raised = NEW(RaisedQuestion, 1);
        *raised = (RaisedQuestion){*question, copy_op(question->kind, question->op)};
        raised->question.op = &raised->op;
        questions->items =
            reserve(questions->items, &questions->capacity, place + 1, sizeof(RaisedQuestion *));
        questions->items[questions->count++] = raised;
    }
    questions->items[place]->flops += op_flops(question->kind, question->op);
}

static int most_rewarding_first(const void *a, const void *b) {
    const RaisedQuestion *left = *(RaisedQuestion *const *)a, *right = *(RaisedQuestion *const *)b;
    if (left->question.is_slow_to_try != right->question.is_slow_to_try)
        return left->question.is_slow_to_try ? 1 : -1;
    return left->flops != right->flops ? (left->flops < right->flops ? 1 : -1)
                                       : strcmp(left->question.name, right->question.name);
}

static BatchShape with_drawn_masks(BatchShape shape, const ModelConfig *config, RandomKey key) {
    if (shape.masked == 0)
        return shape;
    const int64_t frames = frame_count(config, shape.samples);
    uint8_t *mask = NEW(uint8_t, shape.clips * frames);
    shape.masked = min64(shape.masked, draw_masks(mask_rule(config), shape.clips, frames, key, mask));
    free(mask);
    return shape;
}

/* Shapes come in turn, so that none is missed. In a mixed pass, chance gives the first its company. */
static void rehearse_pass(Model *model, const Shapes *shapes, int64_t number, int64_t count) {
    BatchShape *drawn = NEW(BatchShape, count);
    RandomKey *keys = NEW(RandomKey, count);
    for (int64_t i = 0; i < count; i++) {
        keys[i] = random_key(0, number, i);
        const int64_t which =
            shapes->are_mixed && i > 0
                ? random_below(random_stream(keys[i], RANDOM_BUCKET_CHOICE, 0), 0, shapes->count)
                : number % shapes->count;
        drawn[i] = with_drawn_masks(shapes->items[which], &model->config, keys[i]);
    }
    model_rehearse(model, drawn, keys, count);
    free(drawn);
    free(keys);
}

Questions rehearse(Model *model, const Settings *settings, const Shapes *shapes, int64_t batches_per_pass) {
    enum { BATCHES_OF_A_SHAPE = 16 };
    const int64_t share = largest_share(settings, world().size),
                  in_update = ceil_div(share, batches_per_pass),
                  passes = shapes->count * ceil_div(BATCHES_OF_A_SHAPE, batches_per_pass);
    Listener listener = {.places = json_object()};
    model->device->questions = (QuestionListener){note_question, &listener};
    for (int64_t number = 0; number < passes; number++)
        rehearse_pass(model, shapes, number,
                      batches_in_pass(share, number / shapes->count % in_update, batches_per_pass));
    model->device->questions = (QuestionListener){0};
    json_decref(listener.places);
    if (listener.questions.count > 0)
        qsort(listener.questions.items, (size_t)listener.questions.count, sizeof(RaisedQuestion *),
              most_rewarding_first);
    return listener.questions;
}

void questions_free(Questions *questions) {
    for (int64_t i = 0; i < questions->count; i++)
        free(questions->items[i]);
    free(questions->items);
    *questions = (Questions){0};
}
