#include "data/sources/forms.h"

#include "base/log.h"

#include <strings.h>

#define ANSWER_NAMES \
    "pred_text", "predicted_text", "prediction", "predicted", "pred", "hypothesis", "hyp", "answer"
#define TRANSCRIPT_NAMES "text", "transcript", "transcription", "sentence", "wrd", "words", "normalized_text"

static const char *label_option;

bool manifest_text_open(TextStream *text, const char *path, Error *error) {
    *text = text_stream_at(path, DATA_TEXT, MAX_MANIFEST_BYTES);
    const bool ok = text_stream_fill(text, MANIFEST_PIECE_BYTES, error);
    if (!ok && is_gzipped(text) && text->window.chars &&
        (int64_t)strlen(text->window.chars) < text->window.length)
        error_set(
            error,
            "%s is compressed, and is no manifest. Audio is read in place; unpack it, or make it a plain tar",
            path);
    return ok;
}

LabelNames label_names(LabelRequest labels) {
    if (labels.column || labels.kind == LABELS_NONE)
        return (LabelNames){{labels.column}};
    if (labels.kind == LABELS_CLASSES)
        return (LabelNames){{"label", "class", "category", "target"}};
    if (labels.kind == LABELS_ANSWERS)
        return (LabelNames){{ANSWER_NAMES, TRANSCRIPT_NAMES}};
    return labels.of_phones ? (LabelNames){{"phn", "phones", "phonemes", TRANSCRIPT_NAMES}}
                            : (LabelNames){{TRANSCRIPT_NAMES}};
}

bool is_name_of_answers(const char *name) {
    for (const char *const *usual = (const char *const[]){ANSWER_NAMES, NULL}; *usual; usual++)
        if (strcasecmp(name, *usual) == 0)
            return true;
    return false;
}

void use_label_option(const char *option) {
    label_option = option;
}

Phrase choose_label_with(LabelRequest labels, const char *choice) {
    const char *option = labels.kind == LABELS_ANSWERS ? "--answer-column" : label_option;
    return option ? phrase("; choose %s with %s", choice, option) : phrase("%s", "");
}

bool go_without_labels(LabelRequest labels, Error *reason) {
    if (labels.kind == LABELS_TRANSCRIPTS && !labels.column) {
        const Error cause = *reason;
        return FAIL(reason,
                    "%s. Each recording needs its transcript, as in a table with the columns path and text",
                    cause.message);
    }
    if (labels_are_required(labels))
        return false;
    log_note("there will be no error rates: %s", reason->message);
    return true;
}

bool do_without_key(Listing *listing, LabelRequest labels, Error *error) {
    if (labels.kind == LABELS_NONE || listing->count == 0)
        return true;
    string_list_free(&listing->labels);
    error_set(error, "no line of %s has the key \"%s\"%s", listing->manifests.items[0],
              label_names(labels).items[0], choose_label_with(labels, "another").chars);
    return go_without_labels(labels, error);
}
