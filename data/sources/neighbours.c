#include "data/sources/neighbours.h"

#include "base/files.h"
#include "base/log.h"
#include "base/patient_files.h"
#include "data/sources/annotated.h"
#include "data/sources/annotation_files.h"
#include "data/sources/sidecars.h"

#include <stdlib.h>

enum { MAX_WHOLE_TEXT_BYTES = 64 << 20 };

typedef struct {
    const char *root;
    json_t *names; /* has a key for each file that may hold a label */
    bool are_whole_texts;
} Neighbours;

static bool read_neighbour(void *context, ListedFile recording, const char *name, Text *content,
                           Error *error) {
    (void)recording; /* a folder has each name once */
    const Neighbours *neighbours = context;
    if (!json_object_get(neighbours->names, name))
        return true;
    content->chars = read_text(in_folder(neighbours->root, name).chars, DATA_TEXT,
                               neighbours->are_whole_texts ? MAX_WHOLE_TEXT_BYTES : MAX_ROW_BYTES, error);
    if (!content->chars && neighbours->are_whole_texts) /* one bad file must not hold up an archive */
        log_warning("%s", error->message);
    return content->chars || neighbours->are_whole_texts;
}

bool add_labels_beside(const StringList *others, LabelRequest request, Listing *listing, Error *error) {
    Neighbours neighbours = {listing->root, json_object(), request.whole_texts};
    for (int64_t i = 0; i < others->count; i++)
        if (!is_annotation_file(others->items[i]))
            json_object_set_new_nocheck(neighbours.names, others->items[i], json_null());
    const bool ok = add_sidecar_labels(listing, request, read_neighbour, &neighbours, error);
    json_decref(neighbours.names);
    return ok && (request.own_segments || use_annotations_beside(others, request, listing, error));
}

/* What the names of a recording and of all its neighbours begin with. */
static Phrase up_to_first_dot(const char *name) {
    return phrase("%.*s", (int)(strchrnul(path_name(name), '.') - name), name);
}

static bool add_neighbours(const char *root, const char *folder, const json_t *stems, StringList *others,
                           Error *error) {
    const PathText path = in_folder(root, folder);
    StringList names;
    Wait wait = {0};
    bool ok;
    do
        ok = list_folder(path.chars, &names, error);
    while (should_retry(&wait, path.chars, ok ? 0 : error->cause));
    for (int64_t i = 0; i < names.count; i++) {
        const PathText name = in_folder(folder, names.items[i]);
        if (json_object_get(stems, up_to_first_dot(name.chars).chars))
            string_list_take(others, copy_string(name.chars));
    }
    string_list_free(&names);
    return ok;
}

bool find_labels_beside(LabelRequest request, Listing *listing, Error *error) {
    json_t *stems = json_object(), *folders = json_object();
    for (int64_t i = 0; i < listing->count; i++) {
        const char *name = listing->names[i];
        json_object_set_new_nocheck(stems, up_to_first_dot(name).chars, json_null());
        json_object_set_new_nocheck(folders, phrase("%.*s", (int)(path_name(name) - name), name).chars,
                                    json_null());
    }
    StringList others = {0};
    bool ok = true;
    const char *folder;
    const json_t *unused;
    json_object_foreach (folders, folder, unused)
        ok = ok && add_neighbours(listing->root, folder, stems, &others, error);
    ok = ok && add_labels_beside(&others, request, listing, error);
    string_list_free(&others);
    json_decref(stems);
    json_decref(folders);
    return ok;
}
