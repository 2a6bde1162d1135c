/* `w2v-eval transcribe` with a language model, tuning, word times and subtitles. The tiny recogniser is
 * unsure of every frame, so the language model and its weights decide the text. */
#include "base/alloc.h"
#include "src/eval/lm_folder.h"
#include "src/search/beam_search.h"
#include "tests/support/npy.h"
#include "tests/support/programs.h"
#include "tests/support/sounds.h"
#include "tests/support/spoken.h"

#include <math.h>
#include <stdlib.h>

#define TRANSCRIBE "w2v-eval transcribe model --threads 1 --precision fp32" /* as `features` is */
#define WINDOWS " --data long.wav --window 1.1"

static void start(void) {
    enter_workspace();
    must_run(
        "cp -r '%s/tests/data/models/transformers5/ctc' model && mkdir three && cp audio/{0,2,22}.wav three",
        SOURCE_DIR);
    static float unbroken[4 * SAMPLE_RATE]; /* so that its windows are those of `features` */
    for (int i = 0; i < COUNT_OF(unbroken); i++)
        unbroken[i] = voice_at(3, (double)i / SAMPLE_RATE) + 0.2f * sinf(0.9f * i);
    write_samples("long.wav", unbroken, COUNT_OF(unbroken));
    write_file("words.arpa", "\\data\\\nngram 1=6\nngram 2=1\n\\1-grams:\n-99 <s> -0.5\n-1 </s>\n-2 <unk>\n"
                             "-0.5 AB -0.2\n-0.8 BB\n-0.9 CAB\n\\2-grams:\n-0.1 AB BB\n\\end\\\n");
}

TestSuite(eval_search, .init = start, .fini = leave_workspace);

/* The line for long.wav, from the search's own function on the logits that `features` has written. */
static Phrase line_by_search(const char *arpa, TextScoring scoring, int64_t beam) {
    Vocabulary vocabulary = vocabulary_of("| A B C");
    LanguageModel model = {0};
    Error error;
    cr_assert(!arpa || language_model_read(&model, arpa, &vocabulary, &error), "%s", error.message);
    scoring.model = arpa ? &model : NULL;
    const Matrix logits = read_npy("logits/long.wav.npy");
    Choices choices = {0};
    add_choices(&choices, &vocabulary, logits.values, logits.rows, LEAST_LOG_PROBABILITY);
    const Emissions found =
        search_clip(&(SearchSettings){&vocabulary, scoring, beam, 10}, &choices).emissions;
    char *text = spell_emissions(&vocabulary, found.items, found.count);
    const Phrase line = phrase("./long.wav\t%s\n", text);
    free(text);
    free(found.items);
    free(choices.items);
    free(logits.values);
    language_model_free(&model);
    vocabulary_free(&vocabulary);
    return line;
}

static void add_language_model(const char *weights) {
    must_run("mkdir -p model/language_model && gzip <words.arpa >model/language_model/2gram.arpa.gz");
    write_file("model/language_model/attrs.json", weights);
}

Test(eval_search, the_options_and_a_folders_weights_reach_the_search) {
    add_language_model(
        "{\"alpha\": 0.25, \"beta\": 5, \"unk_score_offset\": -3.0, \"score_boundary\": false}");
    static const struct {
        const char *options, *arpa;
        TextScoring scoring;
        int64_t beam;
    } CASES[] = {
        {"--beam 20", NULL, {0}, 20},
        {"--lm words.arpa", "words.arpa", {NULL, 0.5, 1.5, -10, true}, 100},
        {"--lm words.arpa --alpha 1 --beta 6", "words.arpa", {NULL, 1, 6, -10, true}, 100},
        {"--lm <(cat words.arpa) --alpha 1 --beta 6 --beam 9", "words.arpa", {NULL, 1, 6, -10, true}, 9},
        {"--lm model", "words.arpa", {NULL, 0.25, 5, -3, false}, 100},
        {"--lm model/language_model/ --beta 2", "words.arpa", {NULL, 0.25, 2, -3, false}, 100},
    };
    must_run("w2v-eval features model --layer logits --out logits --threads 1" WINDOWS);
    StringList seen = {0};
    for (int64_t i = 0; i < COUNT_OF(CASES); i++) {
        const Phrase expected = line_by_search(CASES[i].arpa, CASES[i].scoring, CASES[i].beam);
        cr_expect(strcmp(shell(TRANSCRIBE WINDOWS " %s", CASES[i].options).out, expected.chars) == 0,
                  "%s: not %s%s", CASES[i].options, expected.chars, last_output());
        for (int64_t j = 0; j < seen.count; j++)
            cr_expect(strcmp(seen.items[j], expected.chars) != 0, "%s changes nothing", CASES[i].options);
        string_list_take(&seen, copy_string(expected.chars));
    }
    string_list_free(&seen);

    /* The text of so long a clip hardly depends on these two. */
    PathText arpa;
    TextScoring scoring = default_scoring(NULL);
    Error error;
    cr_expect(find_language_model("model", &arpa, &scoring, &error) && !scoring.scores_ends &&
              scoring.unknown_offset == -3);
}

Test(eval_search, threads_and_ranks_change_nothing_and_a_damaged_clip_is_left_out) {
    must_run(TRANSCRIBE
             " --data three --window 1.1 --lm words.arpa --beta 5 --words >alone && grep BB alone");
    float samples[48000];
    for (int i = 0; i < COUNT_OF(samples); i++)
        samples[i] = i == 40000 ? NAN : voice_at(3, i / 16000.0);
    write_samples("three/1.wav", samples, COUNT_OF(samples));
    must_run("ranks 2 w2v-eval transcribe model --threads 2 --precision fp32 --data three --window 1.1 "
             "--lm words.arpa --beta 5 --words >shared && cmp alone shared");
    expect_printed_once("1.wav");
}

Test(eval_search, convert_keeps_the_language_model_which_is_used_only_when_asked_for) {
    add_language_model("{\"beta\": 5}");
    write_file("model/alphabet.json", "{}");
    must_run("w2v-eval convert model --out copy && diff -r {model,copy}/language_model && "
             "cmp {model,copy}/alphabet.json && grep Wav2Vec2ProcessorWithLM copy/preprocessor_config.json");
    must_run("w2v-eval transcribe copy --threads 1 --data three/0.wav");
    expect_printed("0.wav\tB B\n");
    expect_printed("which --lm copy would use");
}

Test(eval_search, what_cannot_be_used_is_refused_with_the_cause) {
    static const char *const CASES[][3] = {
        {"true", "--alpha 1", "--alpha needs --lm"},
        {"true", "--lm words.arpa --tune three --alpha 1 --beta 1", "--tune has nothing to find"},
        {"true", "--lm absent.arpa", "cannot read absent.arpa"},
        {"head -n 8 words.arpa >cut.arpa", "--lm cut.arpa", "cut.arpa:8: the file is cut short"},
        {"sed s/AB/ДА/ words.arpa >ru.arpa", "--lm ru.arpa",
         "lacks the letters for 2 of its 3 words, such as \"ДА\""},
        {"true", "--lm model", "model holds no .arpa or .arpa.gz file"},
        {"mkdir lm && touch lm/5gram.bin && echo {} >lm/attrs.json", "--lm lm", "KenLM's binary form"},
        {"cp words.arpa lm && echo '{\"alpha\": \"1\"}' >lm/attrs.json", "--lm lm",
         "lm/attrs.json: \"alpha\" must be a number"},
        {"cp words.arpa lm/b.arpa", "--lm lm", "holds both b.arpa and words.arpa"},
        {"true", "--srt all.srt", "there are several recordings or channels; name a folder"},
    };
    for (int64_t i = 0; i < COUNT_OF(CASES); i++) {
        expect_status(2, "%s && " TRANSCRIBE " --data three %s", CASES[i][0], CASES[i][1]);
        expect_printed(CASES[i][2]);
    }
}

Test(eval_search, a_model_that_fits_badly_says_so) {
    write_file("labels.csv", "path,text\nthree/0.wav,\"Ab, bb.\"\nthree/2.wav,ba ab cab\n");
    must_run("sed 's/AB/ab/; s/Cab/dab/' words.arpa >lower.arpa && " TRANSCRIBE
             " --data labels.csv --lm lower.arpa --json");
    cr_expect(printed_number("unknown_words") == 2 && printed_number("unknown_share") == 0.4);
    expect_printed_once("40.00% of the references' words are unknown to the language model (2 of 5)");
    expect_printed_once("1 of its words are taken in the case");
    expect_printed_once("warning: lower.arpa: the recogniser lacks the letters for 1 of its 3 words");
}

/* The references are what some other weights give, so there are weights with no errors at all. */
Test(eval_search, tuning_finds_weights_that_give_the_wer_it_prints) {
    must_run("{ echo $'path\\ttext' && " TRANSCRIBE
             " --data three --lm words.arpa --beam 20 --alpha 0.5 --beta 4.5; } >dev.tsv");
    must_run("ranks 2 " TRANSCRIBE " --tune dev.tsv --lm words.arpa --beam 20 --json");
    cr_expect(printed_number("tuned_wer") == 0 && printed_number("untuned_wer") > 0.2, "%s", last_output());
    const double beta = printed_number("beta");
    must_run(TRANSCRIBE " --data dev.tsv --lm words.arpa --beam 20 --json $(" TRANSCRIBE
                        " --tune dev.tsv --lm words.arpa --beam 20)");
    cr_expect(printed_number("wer") == 0 && printed_number("beta") == beta, "%s", last_output());
    must_run(TRANSCRIBE " --data dev.tsv --tune dev.tsv --lm words.arpa --beam 20 --alpha 0.5 --json");
    cr_expect(printed_number("wer") == 0 && printed_number("alpha") == 0.5, "%s", last_output());
}

/* This recogniser's best tokens are | and B, so its words are the runs of B. */
static Text words_by_runs(const char *npy, double offset) {
    enum { B = 6, BOUNDARY = 4 };
    const Matrix logits = read_npy(npy);
    Text lines = {0};
    int64_t first = -1;
    double confidence = 0;
    for (int64_t frame = 0; frame <= logits.rows; frame++) {
        const float *row = logits.values + frame * logits.cols;
        const int32_t best = frame < logits.rows ? best_token(row, logits.cols) : BOUNDARY;
        cr_assert(best == B || best == BOUNDARY);
        if (best == B) {
            confidence = fmax(first < 0 ? 0 : confidence, exp(best_log_probability(row, logits.cols, B)));
            first = first < 0 ? frame : first;
        } else if (first >= 0) {
            text_append(&lines, "\tB\t%.2f\t%.2f\t%.2f\n", offset + 0.02 * (double)first,
                        offset + 0.02 * (double)frame, confidence);
            first = -1;
        }
    }
    free(logits.values);
    cr_assert(lines.length > 0);
    return lines;
}

Test(eval_search, word_times_run_on_across_windows_and_count_from_the_start_of_the_file) {
    write_file("part.csv", "path,offset,duration\nlong.wav,0.5,3.5\n");
    static const struct {
        const char *data;
        double offset;
    } CASES[] = {{"long.wav", 0}, {"part.csv", 0.5}};
    for (int64_t i = 0; i < COUNT_OF(CASES); i++) {
        must_run("rm -rf out && w2v-eval features model --layer logits --out out --threads 1 --window 1.1 "
                 "--data %s && mv out/*.npy logits.npy",
                 CASES[i].data);
        const Text expected = words_by_runs("logits.npy", CASES[i].offset);
        const Outcome outcome = shell(TRANSCRIBE " --window 1.1 --data %s --words | sed 1d", CASES[i].data);
        cr_expect_str_eq(outcome.out, expected.chars);
        free(expected.chars);
    }
}

Test(eval_search, words_come_as_json_and_as_subtitles) {
    must_run("ranks 2 " TRANSCRIBE " --data three --words --json --srt subtitles");
    expect_printed_once("0.wav\", \"text\": \"B B\", \"words\": [{\"word\": \"B\", \"start\": 0.06, \"end\": "
                        "0.08, \"confidence\": 0.45");
    must_run("test -s subtitles/22.wav.srt");
    cr_expect_str_eq(shell("cat subtitles/0.wav.srt").out, "1\n00:00:00,000 --> 00:00:00,380\nB B\n\n");
    must_run(TRANSCRIBE " --data three/0.wav --srt new/one.srt && cmp new/one.srt subtitles/0.wav.srt");
    expect_status(1, "mkdir -p blocked/2.wav.srt && " TRANSCRIBE " --data three --srt blocked");
    expect_printed("blocked/2.wav.srt");
}
