#include "src/engine/decoded_clips.h"

#include "base/alloc.h"
#include "src/corpus/references.h"
#include "src/recognition/error_rates.h"
#include "src/recognition/spelling.h"

#include <stdlib.h>

void decoded_clips_clear(DecodedClips *decoded) {
    string_list_free(&decoded->references);
    string_list_free(&decoded->answers);
    *decoded = (DecodedClips){decoded->vocabulary, decoded->verbatim};
}

void decode_output(DecodedClips *decoded, const Model *model) {
    const Tensor output = model->heads->output;
    float *logits = allocate(output.rows * output.cols, sizeof *logits);
    tensor_read(model->device, logits, output);
    decode_logits(&decoded->clip, decoded->vocabulary, logits, output.rows);
    free(logits);
}

void finish_clip(DecodedClips *decoded, const ClipList *clips, int64_t index, bool keeps_text) {
    const Clip clip = clips->items[index];
    char *text = finish_decoding(&decoded->clip, decoded->vocabulary);
    char *answer = tidy_text(text, decoded->verbatim),
         *reference = clip_reference(clips, index, decoded->verbatim);
    free(text);
    const ErrorCounts counts = count_errors(reference, answer);
    TranscriptErrors *sum = &decoded->errors[clip.corpus];
    sum->word_errors += counts.word_errors;
    sum->words += counts.words;
    sum->character_errors += counts.character_errors;
    sum->characters += counts.characters;
    if (keeps_text) {
        string_list_take(&decoded->references, reference);
        string_list_take(&decoded->answers, answer);
    } else {
        free(reference);
        free(answer);
    }
}
