#include "data/sources/listing.h"

#include "base/alloc.h"
#include "base/files.h"

#include <stdlib.h>

/* Lengths that only say how long the files are can be given up, since the headers tell. */
static void adopt_units(Listing *listing, const Listing *other) {
    for (int64_t i = 0; i < listing->count; i++)
        listing->lengths[i] = 0;
    listing->in_frames = other->in_frames;
    listing->lengths_cut = other->lengths_cut;
}

static bool agree_on_units(Listing *listing, Listing *part, Error *error) {
    if (listing->in_frames == part->in_frames && listing->lengths_cut == part->lengths_cut)
        return true;
    if (listing->count == 0 || (part->lengths_cut && !listing->lengths_cut))
        adopt_units(listing, part);
    else if (!part->lengths_cut)
        adopt_units(part, listing);
    else
        return FAIL(error,
                    "some manifests mark segments in samples and some in seconds; give them as two sources");
    return true;
}

/* Of a file of the part, whose root is absolute, as seen from another absolute root. */
static const char *keep_name_below(Listing *listing, const char *root, const Listing *part,
                                   const char *name) {
    const PathText path = in_folder(part->root, name);
    const size_t size = strlen(root);
    const bool is_below = strncmp(path.chars, root, size) == 0 && path.chars[size] == '/';
    return keep_name(listing, path.chars + (is_below ? size + 1 : 0));
}

static void copy_strings(StringList *list, const StringList *more) {
    for (int64_t i = 0; i < more->count; i++)
        string_list_take(list, copy_string(more->items[i]));
}

bool merge_listing(Listing *listing, Listing *part, Error *error) {
    if (!agree_on_units(listing, part, error))
        return false;
    const bool has_labels = listing->labels.count > 0 || part->labels.count > 0;
    while (has_labels && listing->labels.count < listing->count)
        string_list_take(&listing->labels, copy_string(NO_LABEL));
    char *root = path_absolute(listing->root), *parts_root = path_absolute(part->root);
    free(part->root);
    part->root = parts_root;
    for (int64_t i = 0; i < part->count; i++) {
        ListedFile entry = listing_entry(part, i);
        entry.name = entry.member.archive ? keep_name(listing, entry.name)
                                          : keep_name_below(listing, root, part, entry.name);
        entry.member.archive += entry.member.archive ? listing->archives.count : 0;
        entry.place.manifest += (uint32_t)listing->manifests.count;
        entry.label = has_labels && !entry.label ? NO_LABEL : entry.label;
        listing_add(listing, entry);
    }
    free(root);
    copy_strings(&listing->archives, &part->archives);
    copy_strings(&listing->manifests, &part->manifests);
    listing->marks_segments |= part->marks_segments;
    listing->mixes_two |= part->mixes_two;
    listing->placeholder = *listing->placeholder.chars ? listing->placeholder : part->placeholder;
    listing->form = listing->form ? listing->form : part->form;
    const char *name;
    const json_t *meaning;
    json_object_foreach (part->columns, name, meaning)
        explain_column(listing, name, json_string_value(meaning));
    listing_free(part);
    return true;
}
