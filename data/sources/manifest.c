#include "data/sources/manifest.h"

#include "base/alloc.h"
#include "base/files.h"
#include "data/sources/json_manifest.h"
#include "data/sources/json_records.h"
#include "data/sources/kaldi.h"
#include "data/sources/table_manifest.h"

bool is_columnar_file(const char *path) {
    return has_extension(path, "parquet") || has_extension(path, "arrow");
}

bool refuse_columnar_file(const char *path, Error *error) {
    return FAIL(
        error,
        "%s is %s, which is not read; docs/data.md shows how to turn a Hugging Face dataset into tar shards",
        path, has_extension(path, "arrow") ? "an Arrow file" : "a Parquet file");
}

bool read_manifest(const char *path, LabelRequest request, Listing *listing, Error *error) {
    if (is_columnar_file(path))
        return refuse_columnar_file(path, error);
    string_list_take(&listing->manifests, copy_string(path));
    TextStream text;
    bool ok = manifest_text_open(&text, path, error);
    if (ok && looks_like_json(text.window.chars))
        ok = read_json_manifest(&text, request, listing, error);
    else if (ok && is_kaldi_file(path, text.window.chars))
        ok = read_kaldi(&text, request, listing, error);
    else if (ok)
        ok = read_table_manifest(&text, request, listing, error);
    text_stream_close(&text);
    if (!listing->root) /* it lists nothing */
        listing->root = path_parent(path);
    return ok;
}
