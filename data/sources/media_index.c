#include "data/sources/media_index.h"

#include "base/files.h"
#include "base/log.h"
#include "base/numbers.h"
#include "base/patient_files.h"
#include "data/sources/field_values.h"
#include "data/sources/media_names.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <strings.h>
#include <utf8proc.h>

/* ---- The index ---- */

void media_index_free(MediaIndex *index) {
    json_decref(index->paths);
    json_decref(index->folders);
}

static Phrase stem_of(const char *path) {
    const char *dot = strrchr(path_name(path), '.');
    return phrase("%.*s", (int)(dot ? (size_t)(dot - path) : strlen(path)), path);
}

/* macOS writes an accent as two characters, and Linux mostly as one. */
static Phrase key_of(const char *path) {
    char *composed = (char *)utf8proc_NFC((const utf8proc_uint8_t *)path);
    const Phrase key = phrase("%s", composed ? composed : path);
    free(composed);
    return key;
}

/* The lower, the nearer it is likely to be to what was recorded. */
static int rank_of(const char *path) {
    return has_extension(path, "wav") ? 0 : has_extension(path, "flac") ? 1 : 2 + has_video_extension(path);
}

static const char *indexed(const MediaIndex *index, const char *name) {
    return json_string_value(json_object_get(index->paths, key_of(name).chars));
}

static void index_under(MediaIndex *index, const char *name, const char *path) {
    const char *rival = indexed(index, name);
    if (!rival || rank_of(path) < rank_of(rival))
        json_object_set_new_nocheck(index->paths, key_of(name).chars, json_string_nocheck(path));
}

void index_recording(MediaIndex *index, const char *path) {
    index->paths = index->paths ? index->paths : json_object();
    index_under(index, path, path);
    index_under(index, stem_of(path).chars, path);
}

static void search_folder(MediaIndex *index, const char *folder) {
    index->folders = index->folders ? index->folders : json_object();
    if (json_object_get(index->folders, folder))
        return;
    json_object_set_new_nocheck(index->folders, folder, json_null());
    StringList names = {0};
    Error error;
    if (finds_folder(folder) && !list_folder(folder, &names, &error))
        log_warning("%s", error.message);
    for (int64_t i = 0; i < names.count; i++)
        if (has_audio_extension(names.items[i]))
            index_recording(index, in_folder(folder, names.items[i]).chars);
    string_list_free(&names);
}

static const char *look_up(MediaIndex *index, const char *name) {
    char *folder = path_parent(name);
    if (index->searches_disk)
        search_folder(index, folder);
    free(folder);
    return indexed(index, name);
}

const char *recording_like(MediaIndex *index, const char *path) {
    return look_up(index, stem_of(path).chars);
}

/* ---- By name ---- */

/* As in talk.en, talk.pt-BR and talk.eng.forced, but not in talk.2, which may be another recording. */
static bool ends_in_language(const char *name) {
    return fnmatch("?*.@([a-z][a-z]?([a-z])*([-_]+([a-z0-9]))|forced)", path_name(name),
                   FNM_EXTMATCH | FNM_CASEFOLD) == 0 &&
           !has_audio_extension(name);
}

Medium medium_by_name(MediaIndex *index, const char *file) {
    Phrase name = stem_of(file);
    Medium medium = {look_up(index, name.chars)};
    while (!medium.path && ends_in_language(name.chars)) {
        name = stem_of(name.chars);
        medium.path = look_up(index, name.chars);
    }
    char *mark = strrchr(name.chars, '#');
    if (!medium.path && mark && parse_channel(mark + 1, &medium.channel)) {
        *mark = '\0';
        medium.path = has_audio_extension(name.chars) ? look_up(index, name.chars) : NULL;
    }
    return medium;
}

/* ---- By ELAN's links ---- */

/* Without "file:", and with Linux's slashes. ELAN leaves most characters as they are, so a % may be its own.
 */
static Phrase path_in_url(const char *url, bool is_encoded) {
    Phrase path = phrase("%s", url + (strncasecmp(url, "file:", strlen("file:")) == 0 ? strlen("file:") : 0));
    char *to = path.chars;
    for (const char *from = path.chars; *from; from++, to++)
        if (is_encoded && *from == '%' && isxdigit((unsigned char)from[1]) &&
            isxdigit((unsigned char)from[2])) {
            *to = (char)strtol((const char[]){from[1], from[2], '\0'}, NULL, 16);
            from += 2;
        } else {
            *to = (char)(*from == '\\' ? '/' : *from);
        }
    *to = '\0';
    return path;
}

/* It gives the path that a search of the folder above would have. */
static char *path_from(const char *folder, const char *relative) {
    Phrase start = phrase("%s", folder);
    relative += starts_with(relative, "/.") ? 1 : 0; /* as older versions of ELAN write */
    for (char *slash; starts_with(relative, "../") && (slash = strrchr(start.chars, '/')) &&
                      slash > start.chars && strcmp(slash, "/..") != 0;
         relative += strlen("../"))
        *slash = '\0';
    return path_absolute(in_folder(start.chars, relative).chars);
}

/* A corpus has often moved, and its recordings may have been converted. Any other URL than a file's leads
 * nowhere, but for its last part. */
const char *follow_link(MediaIndex *index, const char *file, LinkedMedium link) {
    char *folder = path_parent(file);
    const char *found = NULL;
    for (int is_encoded = 0; is_encoded <= 1 && !found; is_encoded++) {
        const Phrase relative = path_in_url(link.relative_url, is_encoded),
                     absolute = path_in_url(link.url, is_encoded);
        const char *const places[] = {relative.chars, path_name(absolute.chars), absolute.chars};
        for (int64_t i = 0; i < COUNT_OF(places) && !found; i++) {
            char *path = path_from(folder, places[i]);
            found = *places[i] ? look_up(index, path) : NULL;
            found = *places[i] && !found ? recording_like(index, path) : found;
            free(path);
        }
    }
    free(folder);
    return found;
}

Medium find_medium(MediaIndex *index, const char *file, const Annotations *annotations) {
    Medium best = {0};
    bool has_origin = false, is_video = false;
    for (int64_t i = 0; i < annotations->media.count; i++) {
        const LinkedMedium link = annotations->media.items[i];
        const char *path = follow_link(index, file, link);
        has_origin |= link.origin != 0;
        if (path && (!best.path || (is_video && !has_video_extension(link.url)))) {
            best = (Medium){path, .origin = link.origin};
            is_video = has_video_extension(link.url);
        } else if (path && !has_video_extension(link.url) && strcmp(path, best.path) != 0) {
            log_warning("%s links %s too, but only %s is used", file, path_name(path), path_name(best.path));
        }
    }
    return best.path || has_origin ? best : medium_by_name(index, file); /* a name does not tell the origin */
}
