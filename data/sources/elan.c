/* An annotation has two time slots, or else refers to a parent on another tier. Annotations form a chain if
 * they share a slot that has no time, or if each names the one before it. */
#include "data/sources/elan.h"

#include "base/json.h"
#include "base/numbers.h"

#include <expat.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { NONE = -1, DEEPEST_TIER = 32 };

typedef struct {
    int64_t tier, line;
    char *slots[2], *parent, *previous; /* ids, which may be empty */
    Text text;

    int64_t next, head, turn; /* in its chain: the turn counts through all chains, from 1 */
    bool follows;
    double start, end; /* of its slots, or NaN. The end becomes that of its chain */
    int64_t stretch;   /* the head of the chain that gives it its times */
    char *order;       /* sorts by tier, then by the turns of its ancestors and its own */
} Node;

typedef struct {
    Annotations *annotations;
    XML_Parser parser;
    json_t *times, *ids; /* of each slot, in seconds or null; and the place of each node */
    struct {
        Node *items;
        int64_t count, capacity;
    } nodes;
    bool has_root, in_value;
    int64_t failed_line; /* or 0 */
    Error *error;
} Document;

/* ---- Elements ---- */

static const char *attribute(const char **attributes, const char *name) {
    for (; *attributes; attributes += 2)
        if (strcmp(attributes[0], name) == 0)
            return attributes[1];
    return "";
}

/* NaN if it is not there. */
static bool read_time(const char **attributes, const char *name, double *seconds, Error *error) {
    const char *text = attribute(attributes, name);
    double milliseconds = NAN;
    const bool ok = !*text || parse_real(text, &milliseconds);
    *seconds = milliseconds / 1000;
    return ok || FAIL(error, "%s is \"%.40s\", and not a number", name, text);
}

static bool add_id(json_t *ids, const char *id, json_t *value, Error *error) {
    const bool is_new = !json_object_get(ids, id);
    json_object_set_new_nocheck(ids, id, value);
    return is_new || FAIL(error, "the id \"%.100s\" is there twice", id);
}

static bool add_node(Document *document, const char **attributes) {
    if (document->annotations->tiers.count == 0)
        return FAIL(document->error, "the annotation is in no tier");
    const int64_t index = document->nodes.count;
    APPEND(&document->nodes, (Node){document->annotations->tiers.count - 1,
                                    (int64_t)XML_GetCurrentLineNumber(document->parser),
                                    {copy_string(attribute(attributes, "TIME_SLOT_REF1")),
                                     copy_string(attribute(attributes, "TIME_SLOT_REF2"))},
                                    copy_string(attribute(attributes, "ANNOTATION_REF")),
                                    copy_string(attribute(attributes, "PREVIOUS_ANNOTATION")),
                                    .next = NONE});
    return add_id(document->ids, attribute(attributes, "ANNOTATION_ID"), json_integer(index),
                  document->error);
}

static bool read_element(Document *document, const char *name, const char **attributes) {
    Error *error = document->error;
    double time;
    if (!document->has_root) {
        document->has_root = true;
        return strcmp(name, "ANNOTATION_DOCUMENT") == 0 ||
               FAIL(error, "expected ELAN's ANNOTATION_DOCUMENT, and not %.40s", name);
    }
    if (strcmp(name, "HEADER") == 0) {
        const char *units = attribute(attributes, "TIME_UNITS");
        return !*units || strcmp(units, "milliseconds") == 0 ||
               FAIL(error, "the times are in %.40s, and only milliseconds are read", units);
    }
    if (strcmp(name, "TIME_SLOT") == 0)
        return read_time(attributes, "TIME_VALUE", &time, error) &&
               add_id(document->times, attribute(attributes, "TIME_SLOT_ID"),
                      isnan(time) ? json_null() : json_real(time), error);
    if (strcmp(name, "ALIGNABLE_ANNOTATION") == 0 || strcmp(name, "REF_ANNOTATION") == 0)
        return add_node(document, attributes);
    if (strcmp(name, "MEDIA_DESCRIPTOR") == 0) {
        if (!read_time(attributes, "TIME_ORIGIN", &time, error))
            return false;
        APPEND(&document->annotations->media,
               (LinkedMedium){copy_string(attribute(attributes, "MEDIA_URL")),
                              copy_string(attribute(attributes, "RELATIVE_MEDIA_URL")),
                              isnan(time) ? 0 : time});
    } else if (strcmp(name, "TIER") == 0) {
        add_tier(document->annotations, attribute(attributes, "TIER_ID"));
    } else if (strcmp(name, "ANNOTATION_VALUE") == 0) {
        document->in_value = document->nodes.count > 0;
    }
    return true;
}

static void stop(Document *document) {
    document->failed_line = (int64_t)XML_GetCurrentLineNumber(document->parser);
    XML_StopParser(document->parser, XML_FALSE);
}

static void start_element(void *context, const char *name, const char **attributes) {
    if (!read_element(context, name, attributes))
        stop(context);
}

static void end_element(void *context, const char *name) {
    Document *document = context;
    document->in_value &= strcmp(name, "ANNOTATION_VALUE") != 0;
}

static void take_characters(void *context, const char *characters, int size) {
    Document *document = context;
    if (document->in_value)
        text_put(&document->nodes.items[document->nodes.count - 1].text, characters, size);
}

/* Only there can entities be declared, and ELAN writes none. */
static void refuse_doctype(void *context, const char *name, const char *system, const char *public,
                           int inner) {
    (void)name, (void)system, (void)public, (void)inner;
    Document *document = context;
    error_set(document->error, "a DOCTYPE may declare entities, so it is refused; remove it");
    stop(document);
}

static bool read_elements(Document *document, const char *text) {
    XML_Parser parser = document->parser = XML_ParserCreate("UTF-8");
    REQUIRE(parser && strlen(text) <= INT32_MAX);
    XML_SetUserData(parser, document);
    XML_SetElementHandler(parser, start_element, end_element);
    XML_SetCharacterDataHandler(parser, take_characters);
    XML_SetStartDoctypeDeclHandler(parser, refuse_doctype);
    if (XML_Parse(parser, text, (int)strlen(text), XML_TRUE) != XML_STATUS_OK && !document->failed_line) {
        error_set(document->error, "the XML is damaged: %s", XML_ErrorString(XML_GetErrorCode(parser)));
        document->failed_line = (int64_t)XML_GetCurrentLineNumber(parser);
    }
    XML_ParserFree(parser);
    return !document->failed_line;
}

/* ---- References ---- */

static bool refuse_reference(Document *document, const Node *node, const char *fault, const char *id) {
    document->failed_line = node->line;
    return FAIL(document->error, "the annotation refers to \"%.100s\", which %s", id, fault);
}

static Node *node_in(const Document *document, const json_t *places, const char *key) {
    const json_t *place = *key ? json_object_get(places, key) : NULL;
    return place ? &document->nodes.items[json_integer_value(place)] : NULL;
}

static bool find_time(Document *document, const Node *node, const char *slot, double *seconds) {
    const json_t *time = json_object_get(document->times, slot);
    *seconds = json_is_real(time) ? json_real_value(time) : NAN;
    return time || *node->parent || refuse_reference(document, node, "is no time slot", slot);
}

static Phrase slot_on_tier(const Node *node, int which) {
    return phrase("%" PRId64 " %s", node->tier, node->slots[which]);
}

static bool link_chains(Document *document) {
    Node *nodes = document->nodes.items;
    json_t *open_ends = json_object();
    bool ok = true;
    for (int64_t i = 0; ok && i < document->nodes.count; i++) {
        Node *node = &nodes[i];
        ok = find_time(document, node, node->slots[0], &node->start) &&
             find_time(document, node, node->slots[1], &node->end);
        if (ok && !*node->parent && isnan(node->end))
            json_object_set_new_nocheck(open_ends, slot_on_tier(node, 1).chars, json_integer(i));
    }
    for (int64_t i = 0; ok && i < document->nodes.count; i++) {
        Node *before = *nodes[i].parent ? node_in(document, document->ids, nodes[i].previous)
                                        : node_in(document, open_ends, slot_on_tier(&nodes[i], 0).chars);
        nodes[i].follows = before && before != &nodes[i] && before->next == NONE;
        if (nodes[i].follows)
            before->next = i;
    }
    json_decref(open_ends);
    return ok;
}

/* The links of a chain that lacks a time stay apart, since each is a line to align. */
static void follow_chains(Document *document) {
    Node *nodes = document->nodes.items;
    for (int64_t head = 0, turn = 0; head < document->nodes.count; head++) {
        if (nodes[head].follows)
            continue;
        int64_t last = head;
        while (nodes[last].next != NONE)
            last = nodes[last].next;
        const double end = isnan(nodes[head].start) ? NAN : nodes[last].end;
        for (int64_t i = head; i != NONE; i = nodes[i].next) {
            nodes[i].head = isnan(end) ? i : head;
            nodes[i].end = end;
            nodes[i].turn = ++turn;
        }
    }
}

static bool place_node(Document *document, Node *node) {
    const Node *lineage[DEEPEST_TIER] = {node};
    int depth = 0;
    for (; *lineage[depth]->parent; depth++) {
        const Node *parent = node_in(document, document->ids, lineage[depth]->parent);
        if (!parent || depth + 1 == DEEPEST_TIER)
            return refuse_reference(document, lineage[depth],
                                    parent ? "leads in a circle" : "is no annotation",
                                    lineage[depth]->parent);
        lineage[depth + 1] = parent;
    }
    if (!node->turn)
        return refuse_reference(document, node, "leads in a circle", depth ? node->previous : node->slots[0]);
    node->stretch = lineage[depth]->head;
    Text order = {0};
    text_append(&order, "%08" PRIx64, node->tier);
    for (; depth >= 0; depth--)
        text_append(&order, "%08" PRIx64, lineage[depth]->turn);
    node->order = order.chars;
    return true;
}

/* ---- Intervals ---- */

static int compare_orders(const void *a, const void *b) {
    return strcmp((*(const Node *const *)a)->order, (*(const Node *const *)b)->order);
}

static void add_intervals(const Document *document) {
    const int64_t count = document->nodes.count;
    const Node **sorted = NEW(const Node *, count);
    for (int64_t i = 0; i < count; i++)
        sorted[i] = &document->nodes.items[i];
    qsort(sorted, (size_t)count, sizeof(const Node *), compare_orders);
    for (int64_t i = 0; i < count;) {
        const Node *first = sorted[i], *stretch = &document->nodes.items[first->stretch];
        Tier *tier = &document->annotations->tiers.items[first->tier];
        Text text = {0};
        for (; i < count && sorted[i]->tier == first->tier && sorted[i]->stretch == first->stretch; i++)
            text_append(&text, "%s ", sorted[i]->text.chars ? sorted[i]->text.chars : "");
        const double start_before = tier->count > 0 ? tier->items[tier->count - 1].start : 0;
        add_interval(tier, isnan(stretch->start) ? start_before : stretch->start, stretch->end, first->line,
                     text.chars ? text.chars : "");
        free(text.chars);
    }
    free(sorted);
}

bool parse_elan(const char *path, const char *text, Annotations *annotations, Error *error) {
    Document document = {annotations, .times = json_object(), .ids = json_object(), .error = error};
    bool ok = read_elements(&document, text) && link_chains(&document);
    if (ok)
        follow_chains(&document);
    for (int64_t i = 0; ok && i < document.nodes.count; i++)
        ok = place_node(&document, &document.nodes.items[i]);
    if (ok)
        add_intervals(&document);
    for (int64_t i = 0; i < document.nodes.count; i++) {
        const Node *node = &document.nodes.items[i];
        char *const owned[] = {node->slots[0], node->slots[1],   node->parent,
                               node->previous, node->text.chars, node->order};
        for (int64_t j = 0; j < COUNT_OF(owned); j++)
            free(owned[j]);
    }
    free(document.nodes.items);
    json_decref(document.times);
    json_decref(document.ids);
    return ok || FAIL_IN(error, "%s:%" PRId64, path, document.failed_line);
}
