#include "src/eval/recogniser.h"

#include "base/encoding.h"
#include "model/objectives/registry.h"

static bool add_options(const Request *request, Vocabulary *vocabulary, Error *error) {
    const char *keep = request->keep ? request->keep : "";
    return (is_utf8(keep) && extend_spelling(vocabulary, request->verbatim, keep)) ||
           FAIL(error, "--keep must be UTF-8 text of under %zu bytes", sizeof vocabulary->spelling.keep);
}

bool accept_recogniser(Pretrained *model, const Request *request, Error *error) {
    const char *name = request->paths[0];
    if (!is_recogniser(&model->config))
        return FAIL(error,
                    "%s is not a recogniser; fine-tune it first, or measure it with `w2v-eval probe --ctc`",
                    name);
    if (model->vocabulary.tokens.count == 0)
        return FAIL(error, "%s is a recogniser, but has no vocabulary (vocab.json)", name);
    return add_options(request, &model->vocabulary, error);
}

bool vocabulary_of_options(const Request *request, Vocabulary *vocabulary, Error *error) {
    const bool of_phones = request->phones || (request->column && names_phones(request->column));
    *vocabulary =
        (Vocabulary){.word_boundary = -1, .unknown = -1, .kind = of_phones ? TOKENS_PHONES : TOKENS_LETTERS};
    return add_options(request, vocabulary, error);
}

LabelRequest transcripts_for(const Vocabulary *vocabulary, LabelKind kind, const Request *request) {
    return (LabelRequest){kind, request->column, vocabulary->kind == TOKENS_PHONES, .tier = tier_of(request)};
}
