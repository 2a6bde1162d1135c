#include "data/sources/sidecars.h"

#include "base/alloc.h"
#include "base/files.h"
#include "base/numbers.h"
#include "data/sources/json_tree.h"

#include <stdlib.h>

typedef struct {
    const char *root; /* for messages */
    LabelRequest labels;
    SidecarReader *read;
    void *context;
    JsonTree tree;
} Sidecars;

static bool label_in_json(Sidecars *sidecars, const char *text, char **label, Error *error) {
    if (!json_tree_parse(&sidecars->tree, text, error))
        return false;
    const LabelNames keys = label_names(sidecars->labels);
    for (const char *const *key = keys.items; *key && !*label; key++)
        if (child_named(sidecars->tree.nodes, *key)->kind != NODE_NULL)
            *label = copy_string(text_under(sidecars->tree.nodes, *key));
    return true;
}

static bool read_label(Sidecars *sidecars, ListedFile entry, const char *name, char **label, Error *error) {
    Text content = {0};
    bool ok = sidecars->read(sidecars->context, entry, name, &content, error);
    if (ok && content.chars) {
        if (has_extension(name, "json"))
            ok = label_in_json(sidecars, content.chars, label, error) ||
                 FAIL_IN(error, "%s", in_folder(sidecars->root, name).chars);
        else
            *label = copy_string(trim(content.chars));
    }
    free(content.chars);
    return ok;
}

/* In an archive, WebDataset's key ends at the first dot of a name. On a disk, talk.wav may have talk.wav.txt.
 */
static bool find_label(Sidecars *sidecars, ListedFile entry, char **label, Error *error) {
    const LabelRequest labels = sidecars->labels;
    const char *extensions[] = {labels.column                   ? labels.column
                                : labels.kind == LABELS_CLASSES ? "cls"
                                                                : "txt",
                                "json"};
    const char *base = path_name(entry.name),
               *dots[] = {strrchr(base, '.'), entry.member.archive ? strchr(base, '.') : strchr(base, '\0')};
    const int stems = !dots[0] ? 0 : dots[0] != dots[1] ? 2 : 1;
    for (int stem = 0; stem < stems; stem++)
        for (int i = 0; i < COUNT_OF(extensions) && !*label; i++)
            if (!read_label(
                    sidecars, entry,
                    phrase("%.*s.%s", (int)(dots[stem] - entry.name), entry.name, extensions[i]).chars, label,
                    error))
                return false;
    return true;
}

bool add_sidecar_labels(Listing *listing, LabelRequest labels, SidecarReader *read, void *context,
                        Error *error) {
    Sidecars sidecars = {listing->root ? listing->root : "", labels, read, context};
    StringList found = {0};
    bool ok = true, has_any = false;
    for (int64_t i = 0; ok && i < listing->count; i++) {
        char *label = NULL;
        ok = find_label(&sidecars, listing_entry(listing, i), &label, error);
        has_any |= label != NULL;
        string_list_take(&found, label ? label : copy_string(NO_LABEL));
    }
    if (ok && has_any)
        listing->labels = found;
    else
        string_list_free(&found);
    json_tree_free(&sidecars.tree);
    return ok;
}
