#include "src/eval/estimate.h"

#include "base/files.h"
#include "base/log.h"
#include "src/eval/recogniser.h"
#include "src/eval/sentences.h"
#include "src/ngrams/arpa_writer.h"
#include "src/outputs/outputs.h"
#include "src/search/language_model.h"

#include <stdlib.h>

static bool check_destination(const Outputs *outputs, const StringList *texts, Error *error) {
    for (int64_t i = 0; i < texts->count; i++)
        if (is_same_file(outputs->path, texts->items[i]))
            return FAIL(error, "--out %s is the text itself", outputs->path);
    return prepare_output_file(outputs, error);
}

static bool judge_text(const Sentences *sentences, const char *name, Error *error) {
    const int64_t words = word_count(sentences);
    if (words == 0)
        return FAIL(error, "%s has no words", name);
    const double lost = (double)sentences->unspellable / (double)words;
    const Phrase loss = phrase("the recogniser cannot write %s of the %s words of %s, such as \"%.100s\"",
                               with_commas(sentences->unspellable).chars, with_commas(words).chars, name,
                               lost > 0 ? sentences->first_unspellable : "");
    if (lost > LOSS_TO_REFUSE)
        return FAIL(error, "%s; give text that is written as its transcripts are", loss.chars);
    if (lost > 0)
        log_at(lost > LOSS_TO_WARN_OF ? LOG_WARNING : LOG_NOTE, "%s; they count as <unk>", loss.chars);
    log_info("text     %s words in %s sentence%s; %s different", with_commas(words).chars,
             with_commas(sentences->count).chars, plural(sentences->count),
             with_commas(sentences->words.count - FIRST_WORD).chars);
    return true;
}

static void describe(const Estimate *estimate, const Sentences *sentences, const Request *request) {
    Text counts = {0};
    json_t *list = json_array();
    for (int order = 1; order <= estimate->order; order++) {
        const Ngrams *ngrams = &estimate->of_order[order];
        text_append(&counts, "%s%s %d-grams", order > 1 ? ", " : "", with_commas(ngrams->count).chars, order);
        json_array_append_new(list, json_integer(ngrams->count));
        if (ngrams->has_usual_discounts)
            log_note(
                "the text has too few rare %d-grams to estimate their discounts, so 0.5, 1 and 1.5 are used",
                order);
    }
    if (estimate->order < sentences->order)
        log_note("the order is %d, since no sentence is long enough for more", estimate->order);
    log_info("wrote    %s to %s", counts.chars, request->out);
    free(counts.chars);
    if (request->json)
        json_print_line(json_pack("{s:o, s:i, s:I, s:I, s:I, s:O}", "out", json_text(request->out), "order",
                                  estimate->order, "sentences", (json_int_t)sentences->count, "words",
                                  (json_int_t)word_count(sentences), "unspellable_words",
                                  (json_int_t)sentences->unspellable, "ngrams", list));
    json_decref(list);
}

static ExitStatus estimate_from(const StringList *texts, const Vocabulary *vocabulary, const Request *request,
                                Outputs *outputs, Error *error) {
    Sentences sentences = sentences_start(vocabulary, (int)request->order);
    bool ok = true;
    for (int64_t i = 0; ok && i < texts->count; i++)
        ok = read_sentences(&sentences, texts->items[i],
                            transcripts_for(vocabulary, LABELS_TRANSCRIPTS, request), error);
    ExitStatus status = STATUS_BAD_INPUT;
    if (ok && judge_text(&sentences, request->text, error)) {
        Estimate estimate = estimate_ngrams(&sentences.text, sentences.words.count, sentences.order);
        FileWriter writer = output_open(outputs, request->out);
        put_arpa(&writer, &estimate, &sentences.words);
        status = output_commit(outputs, &writer, NO_RECIPE, error) ? STATUS_OK : STATUS_FAILED;
        if (status == STATUS_OK)
            describe(&estimate, &sentences, request);
        estimate_free(&estimate);
    }
    sentences_free(&sentences);
    return status;
}

ExitStatus estimate_language_model(const Request *request, Error *error) {
    StringList texts = split_sources(request->text);
    Outputs outputs = output_file(request->out, request->overwrite);
    Pretrained model;
    const bool ok = pretrained_open(request->paths[0], &model, error) &&
                    accept_recogniser(&model, request, error) && check_destination(&outputs, &texts, error);
    const ExitStatus status =
        ok ? estimate_from(&texts, &model.vocabulary, request, &outputs, error) : STATUS_BAD_INPUT;
    outputs_free(&outputs);
    pretrained_close(&model);
    string_list_free(&texts);
    return status;
}
