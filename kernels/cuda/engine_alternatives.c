/* The other engines that could run a plan's graph, and their names. */
#include "kernels/cuda/engine_alternatives.h"

#include "base/alloc.h"
#include "base/numbers.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { TILE_SIZES = 24 }; /* the values of that knob in cuDNN 9 */

static bool read_field(const char **text, const char *word, int64_t *value) {
    if (!starts_with(*text, word))
        return false;
    char *end;
    *value = strtoll(*text + strlen(word), &end, 10);
    *text = end;
    return *value >= 0;
}

/* "place 3", "engine 27" or "engine 27 tile 5" */
static bool parse_engine(const char *name, EngineChoice *engine) {
    *engine = (EngineChoice){.knobs = {{CUDNN_KNOB_TYPE_TILE_SIZE}}};
    if (read_field(&name, "place ", &engine->place))
        return !*name && engine->place > 0;
    if (!read_field(&name, "engine ", &engine->index))
        return false;
    engine->knob_count = read_field(&name, " tile ", &engine->knobs[0].value);
    return !*name;
}

Plan *plan_alternative(const Graphs *graphs, const Plan *plan, const char *name) {
    EngineChoice engine;
    if (*name && !parse_engine(name, &engine))
        return NULL;
    Plan *other = plan_create(graphs, plan->describe, plan->shape, *name ? &engine : NULL);
    other->is_alternative = *name != '\0';
    if (other->plan)
        return other;
    plan_destroy(other);
    return NULL;
}

/* The memory was planned with the first, and what is left of it for such things is little. */
static bool keep_if_usable(const Graphs *graphs, const Plan *first, StringList *names, char *name) {
    enum { SMALL_WORKSPACE = 64 << 20 };
    Plan *other = plan_alternative(graphs, first, name);
    const bool is_usable = other && other->workspace_bytes <= max64(first->workspace_bytes, SMALL_WORKSPACE);
    if (other)
        plan_destroy(other);
    if (is_usable)
        string_list_take(names, name);
    else
        free(name);
    return is_usable;
}

/* Where the heuristics offer nothing, nobody has chosen the size of the tiles either. */
StringList list_alternatives(const Graphs *graphs, const Plan *first) {
    StringList names = {0};
    for (int64_t place = first->place + 1; first->place > 0 && place <= first->offered; place++)
        keep_if_usable(graphs, first, &names, format_string("place %" PRId64, place));
    for (int64_t index = 0; index < first->engines; index++) {
        const bool exists = keep_if_usable(graphs, first, &names, format_string("engine %" PRId64, index));
        for (int tile = 0; exists && first->place == 0 && tile < TILE_SIZES; tile++)
            keep_if_usable(graphs, first, &names, format_string("engine %" PRId64 " tile %d", index, tile));
    }
    return names;
}
