#include "data/sources/fairseq_labels.h"

#include "base/alloc.h"
#include "base/files.h"
#include "base/numbers.h"
#include "base/patient_files.h"

#include <inttypes.h>
#include <stdlib.h>

char *fairseq_labels_of(const char *manifest, LabelRequest labels) {
    Phrase stem = phrase("%s", manifest);
    for (int cuts = has_extension(manifest, "gz") ? 2 : 1; cuts > 0 && strchr(path_name(stem.chars), '.');
         cuts--)
        *strrchr(stem.chars, '.') = '\0';
    const char *const usual[] = {labels.of_phones ? "phn" : "wrd", "wrd", "ltr", "phn"};
    const char *extension = labels.column;
    for (int64_t i = 0; !extension && i < COUNT_OF(usual); i++)
        if (finds_regular_file(phrase("%s.%s", stem.chars, usual[i]).chars))
            extension = usual[i];
    return format_string("%s.%s", stem.chars, extension ? extension : usual[0]);
}

char *join_letters(char *line) {
    char *to = line;
    for (const char *from = line; *from; from++)
        if (*from == '|')
            *to++ = ' ';
        else if (*from != ' ' && *from != '\t')
            *to++ = *from;
    *to = '\0';
    return trim(line);
}

/* A blank line is an empty label, except past the last entry. */
bool add_fairseq_labels(const char *path, Listing *listing, Error *error) {
    char *text = read_text(path, DATA_TEXT, MAX_MANIFEST_BYTES, error);
    if (!text)
        return false;
    const bool is_spelled = has_extension(path, "ltr");
    for (char *cursor = text, *line; (line = next_line(&cursor));)
        if (listing->labels.count < listing->count || *trim(line))
            string_list_take(&listing->labels, copy_string(is_spelled ? join_letters(line) : line));
    free(text);
    explain_column(listing, path_name(path), "label");
    if (listing->labels.count != listing->count)
        return FAIL(error, "%s has %" PRId64 " lines, but %s lists %" PRId64 " files", path,
                    listing->labels.count, listing->manifests.items[0], listing->count);
    return true;
}
