#include "data/sources/librispeech.h"

#include "base/alloc.h"
#include "base/files.h"
#include "base/json.h"
#include "data/sources/forms.h"

#include <stdlib.h>
#include <string.h>

/* `stems` maps each path below the root, without its extension, to its transcript. */
static bool read_transcripts(const char *root, const char *name, json_t *stems, Error *error) {
    char *path = path_join(root, name), *text = read_text(path, DATA_TEXT, MAX_MANIFEST_BYTES, error);
    const bool ok = text != NULL;
    const int chapter_size = (int)(path_name(name) - name);
    for (char *cursor = text, *line; ok && (line = next_line(&cursor));) {
        line = trim(line);
        const int size = (int)strcspn(line, " \t");
        if (size > 0)
            json_object_set_new_nocheck(stems, phrase("%.*s%.*s", chapter_size, name, size, line).chars,
                                        json_string_nocheck(line + size));
    }
    free(text);
    free(path);
    return ok;
}

/* Audio without a line gets no transcript, and a line without audio a missing file, so both are
 * reported. */
static void pair_up(Listing *listing, json_t *stems) {
    const json_t *transcript;
    for (int64_t i = 0; i < listing->count; i++) {
        const char *name = listing->names[i];
        const size_t stem_size = (size_t)(strrchr(name, '.') - name);
        transcript = json_object_getn(stems, name, stem_size);
        string_list_take(&listing->labels,
                         copy_string(transcript ? json_string_value(transcript) : NO_LABEL));
        json_object_deln(stems, name, stem_size);
    }
    const char *stem;
    json_object_foreach (stems, stem, transcript)
        listing_add(listing, (ListedFile){keep_name(listing, phrase("%s.flac", stem).chars),
                                          .label = json_string_value(transcript)});
}

bool add_librispeech_transcripts(Listing *listing, const StringList *files, Error *error) {
    json_t *stems = json_object();
    bool ok = true;
    for (int64_t i = 0; ok && i < files->count; i++)
        ok = read_transcripts(listing->root, files->items[i], stems, error);
    if (ok && json_object_size(stems) > 0)
        pair_up(listing, stems);
    json_decref(stems);
    return ok;
}
