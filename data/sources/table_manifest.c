#include "data/sources/table_manifest.h"

#include "base/alloc.h"
#include "base/files.h"
#include "base/patient_files.h"
#include "data/sources/fairseq_labels.h"
#include "data/sources/manifest_paths.h"
#include "data/sources/media_names.h"
#include "data/sources/rows.h"
#include "data/sources/table_layout.h"

#include <inttypes.h>
#include <stdlib.h>

static bool check_width(const Rows *row, const TableLayout *layout, Error *error) {
    const int count = (int)row->count, width = (int)layout->width, path = (int)layout->columns.at[FIELD_PATH];
    const bool has_labels = has_column(&layout->columns, FIELD_LABEL);
    if (has_labels && count > width)
        return FAIL(
            error,
            "the row has %d columns in place of %d; put quotes around a label that holds the delimiter%s",
            count, width, layout->path_heading ? "" : ", or name the columns in a header");
    if (!has_labels && (count > width || count <= path))
        return FAIL(error,
                    "expected %d columns with the path in column %d, but there are %d; put a field that "
                    "holds the delimiter in quotes",
                    width, path + 1, count);
    return true;
}

static bool read_row(const Rows *row, const TableLayout *layout, RowReader *reader, Error *error) {
    const char *text[FIELD_COUNT];
    for (Field field = 0; field < FIELD_COUNT; field++)
        text[field] = field_in(row, layout, field);
    return check_width(row, layout, error) && add_row(reader, text, header_in(row), row->line, error);
}

static bool check_repeated_header(const Rows *row, const TableLayout *layout, const RowReader *reader,
                                  Error *error) {
    const Columns columns = choose_columns(header_in(row), reader->request);
    for (Field field = FIELD_PATH; field < FIELD_COUNT; field++) {
        const int64_t at = reader->columns.at[field];
        const bool is_as_before = at != NO_COLUMN && at < reader->names.count &&
                                  strcmp(field_in(row, layout, field), reader->names.items[at]) == 0;
        const bool is_unwanted = field == FIELD_LABEL && at == NO_COLUMN;
        if (!is_as_before && !is_unwanted &&
            (columns.at[field] != at || columns.unit[field] != reader->columns.unit[field]))
            return FAIL(error,
                        "the header comes again with other columns; keep the tables apart, as in {a,b}.csv");
    }
    return true;
}

/* fairseq's root comes again where its manifests were joined. `is_root` says whether the row is one. */
static bool check_repeated_root(const Rows *row, const char *path, const TableLayout *layout, bool *is_root,
                                Error *error) {
    char *root = layout->root && row->count == 1 && !has_audio_extension(row->fields[0])
                     ? root_named(row->fields[0], path)
                     : NULL;
    *is_root = root && finds_folder(root);
    const bool ok = !*is_root || is_same_file(root, layout->root);
    free(root);
    return ok || FAIL(error, "the line names another root folder; keep the manifests apart, as in {a,b}.tsv");
}

static bool read_line(const Rows *row, const char *path, const TableLayout *layout, RowReader *reader,
                      Error *error) {
    if (repeats_header(row, layout))
        return check_repeated_header(row, layout, reader, error);
    bool is_root;
    return check_repeated_root(row, path, layout, &is_root, error) &&
           (is_root || read_row(row, layout, reader, error));
}

/* A mark that follows a whole row, and has more fields after it. */
static bool ends_row(void *context, const char *line, const char *mark) {
    const TableLayout *layout = context;
    if (layout->delimiter == '\n')
        return true;
    if (mark == line || mark[-1] == layout->delimiter || mark - line > MAX_ROW_BYTES)
        return false;
    int64_t fields = 1;
    bool is_quoted = false;
    for (const char *c = line; c < mark; c++) {
        is_quoted ^= *c == '"';
        fields += *c == layout->delimiter && !is_quoted;
    }
    return !is_quoted && fields == layout->width &&
           mark[strcspn(mark, (const char[]){layout->delimiter, '\n', '\r', '\0'})] == layout->delimiter;
}

/* Any text would otherwise pass for a list of files that are all missing. */
static bool check_names_audio(const Listing *listing, Error *error) {
    for (int64_t i = 0; i < listing->count; i++) {
        const ListedFile entry = listing_entry(listing, i);
        if (entry.member.archive || has_audio_extension(entry.name) ||
            has_foreign_audio_extension(entry.name) || has_extension(entry.name, "tar"))
            return true;
    }
    return listing->count == 0 ||
           FAIL(error,
                "%s: \"%.100s\" is not an audio file; " EXPECTED_PATH_HEADING ", or a path on each line",
                written_at(listing, listing_entry(listing, 0)).chars, listing->names[0]);
}

static bool read_rows(char *text, const char *path, const TableLayout *layout, RowReader *reader,
                      Error *error) {
    Rows row = {text, layout->delimiter};
    bool ok = layout->path_heading || use_columns(reader, (Header){0}, layout->columns, error);
    for (int64_t index = 0; ok && (ok = next_row(&row, error)) && row.count > 0; index++)
        if (layout->path_heading && index == layout->rows_above - 1)
            ok = use_columns(reader, header_in(&row), layout->columns, error);
        else if (index >= layout->rows_above)
            ok = read_line(&row, path, layout, reader, error);
    return ok || FAIL_IN(error, "%s:%" PRId64, path, row.line);
}

/* The names have been packed, in order, into the start of the manifest's own text. This frees the rest. */
static void keep_packed_names(Listing *listing, char *text) {
    char *name = realloc(text, (size_t)(listing->room - text) + 1);
    REQUIRE(name);
    string_list_take(&listing->blocks, name);
    listing->room_left = 0;
    for (int64_t i = 0; i < listing->count; i++, name += strlen(name) + 1)
        listing->names[i] = name;
}

static void explain_bare_columns(const TableLayout *layout, Listing *listing) {
    const bool has_counts = has_column(&layout->columns, FIELD_SAMPLES), is_list = layout->delimiter == '\n';
    listing->form = is_list ? "a list of paths" : has_counts ? "fairseq's TSV" : "a table without a header";
    for (int64_t i = 0; !is_list && i < layout->width; i++)
        explain_column(listing, as_exact_real((double)i + 1).chars,
                       meaning_of(field_at(&layout->columns, i), UNIT_UNSTATED).chars);
}

bool read_table_manifest(TextStream *text, LabelRequest request, Listing *listing, Error *error) {
    char *all = text_stream_take_all(text, error);
    if (!all)
        return false;
    listing->room = all; /* a name is no longer than its row, so it never overtakes the reader */
    listing->room_left = INT64_MAX;
    listing->form = "a table";
    TableLayout layout;
    RowReader reader = {listing, request};
    bool ok = recognise_table(all, text->path, request, &layout, error);
    if (ok)
        break_lines_at_marks(all, ends_row, &layout);
    ok = ok && read_rows(all, text->path, &layout, &reader, error);
    keep_packed_names(listing, all);
    listing->root = layout.root ? copy_string(layout.root) : NULL;
    if (ok && !layout.path_heading)
        explain_bare_columns(&layout, listing);
    ok = ok && finish_rows(&reader, error) &&
         (reader.found_files || layout.path_heading || layout.root || !reads_audio(request) ||
          check_names_audio(listing, error)) &&
         (!layout.transcripts || add_fairseq_labels(layout.transcripts, listing, error));
    row_reader_free(&reader);
    table_layout_free(&layout);
    return ok;
}
