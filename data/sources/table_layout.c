/* A header's names give the columns, by choose_columns(). What has to be found first is the header and the
 * paths, and that depends on what is wanted. "a.wav,7" is a length to training and a class to a probe.
 * Without labels, paths need no extension, so the header shows by its name for them. With labels, paths show
 * by their extension and the header is the row above them, so it may be in any language. */
#include "data/sources/table_layout.h"

#include "base/alloc.h"
#include "base/files.h"
#include "base/log.h"
#include "base/numbers.h"
#include "base/patient_files.h"
#include "data/sources/archives.h"
#include "data/sources/fairseq_labels.h"
#include "data/sources/folder_scan.h"
#include "data/sources/manifest_paths.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { PREVIEW_ROWS = 32, PREVIEW_BYTES = 4 * MAX_ROW_BYTES };
enum { EARLY_ROWS = 8 };        /* a named header, or a count of samples, shows within so many */
enum { FEWEST_SAMPLES = 1000 }; /* smaller numbers are more likely classes than lengths */

/* The first rows, split at one delimiter. */
typedef struct {
    char *text;
    char delimiter;
    Rows rows[PREVIEW_ROWS];
    int64_t count;
    int64_t overlong_line; /* of a row past the limits, which ends the preview; or 0 */
} Preview;

enum { BY_TAB, BY_SEMICOLON, BY_COMMA, BY_BAR, UNSPLIT, SPLITS }; /* as in DELIMITERS */

typedef struct {
    const char *manifest;
    LabelRequest request;
    Preview previews[SPLITS];
} Table;

static void take_preview(Preview *preview, const char *text, char delimiter) {
    preview->text = strndup(text, PREVIEW_BYTES);
    REQUIRE(preview->text);
    preview->delimiter = delimiter;
    Rows rows = {preview->text, delimiter};
    Error ignored; /* the reader will meet it again */
    bool ok = true;
    while (preview->count < PREVIEW_ROWS && (ok = next_row(&rows, &ignored)) && rows.count > 0)
        preview->rows[preview->count++] = rows;
    preview->overlong_line = ok ? 0 : rows.line;
}

static void use_header(const Table *table, const Preview *preview, int64_t row, int64_t path,
                       TableLayout *layout) {
    const Rows *header = &preview->rows[row];
    layout->delimiter = preview->delimiter;
    layout->rows_above = row + 1;
    layout->width = header->count;
    layout->columns = choose_columns(header_in(header), table->request);
    layout->columns.at[FIELD_PATH] = path;
    layout->path_heading = copy_string(field_in(header, layout, FIELD_PATH));
}

/* Without a header there is the path, and at most one other field. */
static void use_pairs(const Preview *preview, int64_t rows_above, int64_t path, Field other,
                      TableLayout *layout) {
    layout->delimiter = preview->delimiter;
    layout->rows_above = rows_above;
    layout->width = 2;
    layout->columns = no_columns();
    layout->columns.at[FIELD_PATH] = path;
    layout->columns.at[other] = path == 0 ? 1 : 0;
}

static void note_titles(const Table *table, const Preview *preview, int64_t count, const char *below) {
    for (int64_t i = 0; i < count; i++)
        log_note("%s:%d comes before the %s, and is ignored", table->manifest, (int)preview->rows[i].line,
                 below);
}

/* ---- Without labels ---- */

/* Such a row is data: "audio, part 1.wav" is no header. It may have been split at the wrong delimiter. */
static bool names_audio(const Rows *row) {
    return fields_name_audio(row, row->count);
}

/* A lone word is a header only on the first line, and only if it is not fairseq's root folder. */
static bool find_named_header(const Table *table, bool starts_with_root, TableLayout *layout) {
    for (int64_t row = 0; row < EARLY_ROWS; row++)
        for (int split = 0; split < SPLITS; split++) {
            const Rows *header = &table->previews[split].rows[row]; /* empty past the last row */
            const int64_t path = path_column_named(header_in(header));
            const bool may_stand_alone = row == 0 && split == UNSPLIT && !starts_with_root;
            if (path != NO_COLUMN && !names_audio(header) && (header->count > 1 || may_stand_alone)) {
                note_titles(table, &table->previews[split], row, "header");
                use_header(table, &table->previews[split], row, path, layout);
                return true;
            }
        }
    return false;
}

/* The split into "path, samples". A tab always makes one; a comma or a semicolon may be part of a name. */
static const Preview *split_at_counts(const Table *table) {
    int64_t samples;
    for (int split = BY_TAB; split <= BY_COMMA; split++)
        for (int64_t i = 0; i < EARLY_ROWS; i++) {
            const Rows *row = &table->previews[split].rows[i];
            if (split == BY_TAB ? row->count > 1 : row->count == 2 && parse_integer(row->fields[1], &samples))
                return &table->previews[split];
        }
    return &table->previews[UNSPLIT];
}

/* A table whose columns we do not know would otherwise pass for a list of paths that are all missing. */
static bool has_unknown_header(const Table *table) {
    for (int split = 0; split < UNSPLIT; split++) {
        const Rows *first = &table->previews[split].rows[0];
        bool is_header = first->count > 1 && !names_audio(first) && !strchr(first->fields[0], '/');
        int64_t samples;
        for (int64_t i = 0; i < first->count; i++)
            is_header &= !parse_integer(first->fields[i], &samples);
        if (is_header)
            return true;
    }
    return false;
}

/* The split into "path, words", for a table of labels that is wanted only for its audio. NULL for any other.
 */
static const Preview *split_before_words(const Table *table) {
    for (const Preview *preview = table->previews; preview < table->previews + UNSPLIT; preview++) {
        int64_t paths = 0, words = 0;
        for (const Rows *row = preview->rows; row < preview->rows + preview->count; row++) {
            const bool is_pair = row->count == 2 && !has_audio_extension(row->fields[1]);
            paths += has_audio_extension(row->fields[0]) && (is_pair || row->count == 1);
            words += is_pair && !isdigit((unsigned char)*row->fields[1]);
        }
        if (paths == preview->count && 2 * words > paths)
            return preview;
    }
    return NULL;
}

/* A lone field above rows with counts is meant as fairseq's root, even if there is no such folder. */
static bool find_audio(const Table *table, TableLayout *layout, Error *error) {
    const Preview *preview = split_at_counts(table);
    const Rows *first = &preview->rows[0];
    char *root = first->count == 1 ? root_named(first->fields[0], table->manifest) : NULL;
    const bool has_counts = preview != &table->previews[UNSPLIT];
    const bool has_root =
        root && (finds_folder(root) || (has_counts && !has_audio_extension(first->fields[0])));
    const bool has_header = find_named_header(table, has_root, layout);
    if (has_root && !has_header)
        layout->root = root;
    else
        free(root);
    if (has_header)
        return true;
    const Preview *labelled = split_before_words(table);
    use_pairs(labelled ? labelled : preview, has_root, 0, FIELD_SAMPLES, layout);
    if (labelled)
        layout->columns.at[FIELD_SAMPLES] = NO_COLUMN;
    if (has_root && !finds_folder(layout->root))
        return FAIL(error,
                    "%s:%d: the first line should name the audio's root folder, and \"%.200s\" is not one",
                    table->manifest, (int)first->line, first->fields[0]);
    if (!has_root && has_unknown_header(table))
        return FAIL(error, "%s:1: " EXPECTED_PATH_HEADING, table->manifest);
    return true;
}

/* ---- With labels ---- */

static bool is_path(const char *field) {
    Member slice;
    return has_audio_extension(field) || parse_zip_slice(field, &slice) > 0;
}

/* The longest field with an audio extension, since another may hold the bare name. */
static int64_t path_column(const Rows *row) {
    int64_t best = NO_COLUMN;
    for (int64_t i = 0; i < row->count; i++)
        if (is_path(row->fields[i]) &&
            (best == NO_COLUMN || strlen(row->fields[i]) > strlen(row->fields[best])))
            best = i;
    return best;
}

/* The column with a usual name, unless it is such a bare name: another may be the clip's original. */
static int64_t path_column_below(const Rows *header, const Rows *row) {
    const int64_t named = path_column_named(header_in(header)), longest = path_column(row);
    const bool is_better = named != NO_COLUMN && named < row->count && is_path(row->fields[named]) &&
                           strcmp(row->fields[named], path_name(row->fields[longest])) != 0;
    return is_better ? named : longest;
}

/* The split that gives the most rows a path and another field, since any delimiter may also stand in a label
 * or a name. NULL if there are no such rows. */
static const Preview *split_at_labels(const Table *table) {
    const Preview *best = NULL;
    for (int64_t split = 0, most = 0; split < UNSPLIT; split++) {
        const Preview *preview = &table->previews[split];
        int64_t labelled = 0;
        for (const Rows *row = preview->rows; row < preview->rows + preview->count; row++)
            labelled += row->count > 1 && path_column(row) != NO_COLUMN;
        best = labelled > most ? preview : best;
        most = max64(most, labelled);
    }
    return best;
}

/* Where labels are required and no column has a usual name, the only other named column will do. */
static bool take_other_column(const Table *table, const Rows *header, TableLayout *layout, Error *error) {
    Text others = {0};
    int64_t count = 0;
    for (int64_t i = 0; i < header->count; i++)
        if (field_at(&layout->columns, i) == FIELD_COUNT && *header->fields[i]) {
            text_append(&others, "%s\"%.40s\"", count++ ? ", " : "", header->fields[i]);
            layout->columns.at[FIELD_LABEL] = i;
        }
    const bool ok = count == 1 && !table->request.column && labels_are_required(table->request);
    if (ok)
        log_note("%s:%d is the header, and the labels are under %s", table->manifest, (int)header->line,
                 others.chars);
    else
        error_set(error, "%s has no column \"%s\"%s", table->manifest, label_names(table->request).items[0],
                  count ? choose_label_with(table->request, phrase("among %s", others.chars).chars).chars
                        : "");
    free(others.chars);
    return ok;
}

/* In the second column, from a row on; −1 if that holds anything but numbers. */
static double largest_number(const Preview *preview, int64_t from) {
    double largest = 0, number = 0;
    for (const Rows *row = preview->rows + from; row < preview->rows + preview->count; row++) {
        if (row->count > 1 && !parse_real(row->fields[1], &number))
            return -1;
        largest = number > largest ? number : largest;
    }
    return largest;
}

/* A root line is an absolute path, or a folder here or beside the manifest. NULL for any other line. */
static char *root_of_labels(const char *line, const char *manifest) {
    char *beside = path_parent(manifest), *root = path_join(finds_folder(line) ? "" : beside, line);
    free(beside);
    if (line[0] == '/' || finds_folder(root))
        return root;
    free(root);
    return NULL;
}

/* Numbers may be classes, or even transcripts, unless something else marks the file as fairseq's. Its
 * labels are in a file beside it, and a column that is asked for is that file's extension. */
static bool find_labels_without_header(const Table *table, const Preview *preview, TableLayout *layout,
                                       Error *error) {
    const char *manifest = table->manifest;
    char *transcripts = fairseq_labels_of(manifest, table->request);
    if (table->request.column && !finds_regular_file(transcripts)) {
        free(transcripts);
        return FAIL(error, "%s has no header in which to find the column \"%s\"", manifest,
                    table->request.column);
    }
    char *root = layout->rows_above == 1 ? root_of_labels(preview->rows[0].fields[0], manifest) : NULL;
    const double largest = largest_number(preview, layout->rows_above);
    const LabelKind kind = table->request.kind;
    const bool like_lengths = largest >= FEWEST_SAMPLES && (root || kind == LABELS_TRANSCRIPTS);
    if (largest >= 0 && (like_lengths || finds_regular_file(transcripts) || kind == LABELS_ANY_TRANSCRIPTS)) {
        free(root); /* find_audio() has fairseq's rule for it */
        layout->transcripts = transcripts;
        return finds_regular_file(transcripts) ||
               FAIL(error,
                    "%s is a fairseq manifest, and there is no %s with its transcripts, nor an .ltr file",
                    manifest, transcripts);
    }
    free(transcripts);
    layout->root = root;
    note_titles(table, preview, root ? 0 : layout->rows_above, "table");
    return true;
}

/* Fails if there are none. */
static bool find_labels(const Table *table, TableLayout *layout, Error *error) {
    const Preview *preview = split_at_labels(table);
    if (!preview)
        return FAIL(
            error,
            "%s has no rows of an audio file and its label, with a tab, comma or semicolon between them",
            table->manifest);
    int64_t above = 0, path;
    while ((path = path_column(&preview->rows[above])) == NO_COLUMN)
        above++;
    if (above == 0 || preview->rows[above - 1].count == 1) {
        use_pairs(preview, above, path, FIELD_LABEL, layout);
        return find_labels_without_header(table, preview, layout, error);
    }
    use_header(table, preview, above - 1, path_column_below(&preview->rows[above - 1], &preview->rows[above]),
               layout);
    if (!has_column(&layout->columns, FIELD_LABEL) &&
        !take_other_column(table, &preview->rows[above - 1], layout, error))
        return false;
    note_titles(table, preview, above - 1, "table");
    return true;
}

/* Their labels are inside them. */
static bool lists_archives(const Table *table) {
    const Preview *lines = &table->previews[UNSPLIT];
    return lines->count > 0 && has_extension(lines->rows[lines->count - 1].fields[0], "tar");
}

/* A table that is too wide has no preview, and would pass for a list of paths or for no table at all. */
static bool check_limits(const Table *table, Error *error) {
    for (int split = 0; split < UNSPLIT; split++)
        if (table->previews[split].overlong_line && table->previews[split].count < EARLY_ROWS)
            return FAIL(error, "%s:%d: " ROW_PAST_LIMITS, table->manifest,
                        (int)table->previews[split].overlong_line, MAX_FIELDS);
    return true;
}

/* A fairseq manifest lists its audio as any other does, whether or not its transcripts lie beside it. */
static bool find_layout(Table *table, TableLayout *layout, Error *error) {
    if (!wants_labels(table->request) || lists_archives(table))
        return find_audio(table, layout, error);
    const bool found = find_labels(table, layout, error);
    const LabelRequest labels = table->request;
    table->request = (LabelRequest){LABELS_NONE}; /* from here on no column is a label */
    if (found)
        return !layout->transcripts || find_audio(table, layout, error);
    table_layout_free(layout);
    return go_without_labels(labels, error) && find_audio(table, layout, error);
}

bool recognise_table(const char *text, const char *manifest, LabelRequest request, TableLayout *layout,
                     Error *error) {
    Table *table = NEW(Table, 1);
    table->manifest = manifest;
    table->request = request;
    for (int split = 0; split < SPLITS; split++)
        take_preview(&table->previews[split], text, (DELIMITERS "\n")[split]);
    *layout = (TableLayout){0};
    bool ok = find_layout(table, layout, error);
    if (!ok || layout->delimiter == '\n')
        ok = check_limits(table, error) && ok;
    for (int split = 0; split < SPLITS; split++)
        free(table->previews[split].text);
    free(table);
    return ok;
}

void table_layout_free(TableLayout *layout) {
    free(layout->path_heading);
    free(layout->root);
    free(layout->transcripts);
    *layout = (TableLayout){0};
}

bool repeats_header(const Rows *row, const TableLayout *layout) {
    if (!layout->path_heading || !*layout->path_heading)
        return false;
    const char *path = field_in(row, layout, FIELD_PATH);
    if (strcmp(path, layout->path_heading) == 0 || is_usual_path_heading(path))
        return true;
    for (int64_t i = 0; i < row->count; i++) /* in another order */
        if (*row->fields[i] == *layout->path_heading && strcmp(row->fields[i], layout->path_heading) == 0)
            return !names_audio(row) && !strchr(path, '/');
    return false;
}
