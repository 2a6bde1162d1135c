/* LibriSpeech's layout: beside each chapter's audio lies a *.trans.txt, with lines of a file's name without
 * its extension, a space, and its transcript. */
#include "src/eval/labels/readers.h"

#include "base/alloc.h"
#include "base/files.h"
#include "base/json.h"
#include "base/text_file.h"
#include "data/sources/folder_scan.h"

#include <stdlib.h>
#include <string.h>

static bool is_transcript_file(const char *name) {
    const char *suffix = strstr(name, ".trans.txt");
    return suffix && strcmp(suffix, ".trans.txt") == 0 && name[0] != '.';
}

/* `stems` maps each path below the root, without its extension, to its transcript. */
static bool read_transcripts(const char *path, const char *chapter, json_t *stems, Error *error) {
    char *text;
    if (!read_text_file(path, MAX_LABEL_BYTES, &text, error))
        return false;
    for (char *cursor = text, *line; (line = next_line(&cursor));) {
        line = trim(line);
        const int length = (int)strcspn(line, " \t");
        char *stem = format_string("%s%.*s", chapter, length, line);
        if (length > 0)
            json_object_set_new_nocheck(stems, stem, json_string_nocheck(line + length));
        free(stem);
    }
    free(text);
    return true;
}

/* `chapter` is empty or ends in a slash. */
static bool read_chapter(const char *root, const char *chapter, json_t *stems, Error *error) {
    char *folder = path_join(root, chapter);
    StringList names = {0};
    bool ok = list_folder(folder, &names, error);
    for (int64_t i = 0; ok && i < names.count; i++) {
        char *path = path_join(folder, names.items[i]);
        ok = !is_transcript_file(names.items[i]) || read_transcripts(path, chapter, stems, error);
        free(path);
    }
    string_list_free(&names);
    free(folder);
    return ok;
}

static bool read_chapters(const char *root, const StringList *audio, json_t *stems, Error *error) {
    json_t *seen = json_object();
    bool ok = true;
    for (int64_t i = 0; ok && i < audio->count; i++) {
        const char *name = audio->items[i];
        char *chapter = format_string("%.*s", (int)(path_name(name) - name), name);
        ok = json_object_get(seen, chapter) || read_chapter(root, chapter, stems, error);
        json_object_set_new_nocheck(seen, chapter, json_true());
        free(chapter);
    }
    json_decref(seen);
    return ok;
}

static void add_entry(LabelReader *reader, const char *name, const json_t *transcript) {
    listing_add(&reader->listing, (ListedFile){keep_name(&reader->listing, name)});
    string_list_take(&reader->texts, copy_string(transcript ? json_string_value(transcript) : ""));
}

/* Audio without a line gets an empty transcript, and a line without audio a missing file, so both are
 * reported. */
static void pair_up(LabelReader *reader, const StringList *audio, json_t *stems) {
    for (int64_t i = 0; i < audio->count; i++) {
        const char *name = audio->items[i];
        char *stem = format_string("%.*s", (int)(strrchr(name, '.') - name), name);
        add_entry(reader, name, json_object_get(stems, stem));
        json_object_del(stems, stem);
        free(stem);
    }
    const char *stem;
    const json_t *transcript;
    json_object_foreach (stems, stem, transcript) {
        char *name = format_string("%s.flac", stem);
        add_entry(reader, name, transcript);
        free(name);
    }
}

bool read_librispeech(LabelReader *reader, Error *error) {
    StringList audio = {0};
    json_t *stems = json_object();
    reader->listing.root = copy_string(reader->source);
    const bool ok =
        scan_folder(reader->source, &audio, error) && read_chapters(reader->source, &audio, stems, error) &&
        (json_object_size(stems) > 0 ||
         FAIL_ABSENT(
             reader, error,
             "%s holds no audio with LibriSpeech's *.trans.txt beside it; give a CSV or TSV of labels",
             reader->source));
    if (ok)
        pair_up(reader, &audio, stems);
    json_decref(stems);
    string_list_free(&audio);
    return ok;
}
