/* The beam search, against pyctcdecode's recorded results and against trying every path; the fitting of a
 * language model to an alphabet; and the search for its weights. */
#include "base/alloc.h"
#include "base/random.h"
#include "model/formats/safetensors.h"
#include "src/search/search_queue.h"
#include "src/search/weight_search.h"
#include "tests/support/programs.h"
#include "tests/support/spoken.h"

#include <math.h>
#include <stdlib.h>

#define FIXTURE SOURCE_DIR "/tests/data/lm"

enum { CASES = 12 };

static json_t *recorded;
static Vocabulary letters;
static LanguageModel english;

static LanguageModel must_read(const char *path, const Vocabulary *vocabulary) {
    LanguageModel model;
    Error error;
    cr_assert(language_model_read(&model, path, vocabulary, &error), "%s", error.message);
    return model;
}

static void start(void) {
    enter_workspace();
    Error error;
    cr_assert(json_read_object(FIXTURE "/expected.json", &recorded, &error), "%s", error.message);
    letters = vocabulary_start();
    const json_t *tokens = json_object_get(recorded, "tokens");
    for (size_t i = (size_t)letters.tokens.count; i < json_array_size(tokens); i++)
        vocabulary_add(&letters, copy_string(json_string_value(json_array_get(tokens, i))));
    english = must_read(FIXTURE "/lm.arpa", &letters);
}

static void finish(void) {
    language_model_free(&english);
    vocabulary_free(&letters);
    json_decref(recorded);
    leave_workspace();
}

TestSuite(search, .init = start, .fini = finish);

static Logits logits_of_case(int number) {
    Safetensors file;
    StoredTensor tensor;
    Error error;
    cr_assert(safetensors_open(FIXTURE "/cases.safetensors", &file, &error) &&
                  safetensors_get(&file, phrase("log_probs.%d", number).chars, &tensor, &error),
              "%s", error.message);
    const Logits logits = {NEW(float, tensor.count), tensor.shape[0]};
    memcpy(logits.values, tensor.bytes, (size_t)tensor.count * sizeof(float));
    safetensors_close(&file);
    return logits;
}

static const json_t *field_of_case(int number, const char *key) {
    const json_t *field = json_object_get(json_array_get(json_object_get(recorded, "cases"), number), key);
    cr_assert(field, "case %d has no %s", number, key);
    return field;
}

/* Frees the logits. */
static void add_logits(Choices *choices, const Vocabulary *vocabulary, Logits logits) {
    add_choices(choices, vocabulary, logits.values, logits.frames, LEAST_LOG_PROBABILITY);
    free(logits.values);
}

typedef struct {
    Phrase text;
    double score, acoustic;
} Found;

static Found find_text(const SearchSettings *settings, const Choices *choices) {
    const SearchResult result = search_clip(settings, choices);
    char *text = spell_emissions(settings->vocabulary, result.emissions.items, result.emissions.count);
    const Found found = {phrase("%s", text), result.score, result.acoustic};
    free(text);
    free(result.emissions.items);
    return found;
}

static void expect_case(const SearchSettings *settings, const Choices *choices, int number, bool is_wide) {
    const Found found = find_text(settings, choices);
    const double score = json_number_value(field_of_case(number, is_wide ? "score" : "default_beam_score"));
    cr_expect_str_eq(found.text.chars, json_string_value(field_of_case(number, "text")));
    cr_expect(fabs(found.score - score) < 1e-4, "case %d: %f, not %f", number, found.score, score);
    if (is_wide)
        cr_expect(fabs(found.acoustic - json_number_value(field_of_case(number, "acoustic"))) < 1e-4,
                  "case %d: %f", number, found.acoustic);
}

/* pyctcdecode would take a final | for the start of one more word, which it does not know. */
Test(search, texts_and_scores_are_pyctcdecodes_and_a_final_boundary_changes_neither) {
    const SearchSettings usual = default_search(&letters, &english);
    const SearchSettings wide = {&letters, usual.scoring, .beam = 400, .margin = 30};
    for (int number = 0; number < CASES; number++) {
        Choices choices = {0};
        add_logits(&choices, &letters, logits_of_case(number));
        expect_case(&usual, &choices, number, false);
        expect_case(&wide, &choices, number, true);
        add_logits(&choices, &letters, spoken(&letters, "|"));
        expect_case(&wide, &choices, number, true);
        free(choices.items);
    }
}

/* pyctcdecode would take such a word for an unknown one. */
Test(search, a_word_without_a_backoff_is_known) {
    write_file("bare.arpa", "\\data\\\nngram 1=2\n\\1-grams:\n-1 CAT\n-3 <unk>\n\\end\\\n");
    LanguageModel model = must_read("bare.arpa", &letters);
    const SearchSettings settings = default_search(&letters, &model);
    Choices choices = {0};
    add_logits(&choices, &letters, spoken(&letters, "CAT|CA"));
    cr_expect_float_eq(find_text(&settings, &choices).score, 0.5 * M_LN10 * (-1 - 3 - 10) + 2 * 1.5, 1e-5);
    free(choices.items);
    language_model_free(&model);
}

/* ---- Every path of a few frames ---- */

enum { FRAMES = 6, SYMBOLS = 4, PATHS = 4096 };
static const char SYMBOL_TEXTS[SYMBOLS] = {'_', ' ', 'A', 'B'};

#define TINY_MODEL                                                                                     \
    "\\data\\\nngram 1=7\nngram 2=5\nngram 3=2\n\\1-grams:\n-1.5 <unk> -0.1\n-99 <s> -0.4\n-1 </s>\n"  \
    "-0.7 A -0.3\n-0.9 AB -0.2\n-1.2 BB\n-1.1 BAB -0.6\n\\2-grams:\n-0.3 <s> AB -0.2\n-0.5 A A -0.1\n" \
    "-0.2 AB A -0.3\n-0.4 BB </s>\n-0.6 <unk> A\n\\3-grams:\n-0.1 <s> AB A\n-0.05 A A </s>\n\\end\\\n"

typedef struct {
    char text[FRAMES + 1];
    double probability;
} Path;

static Path follow_path(int number, const double probabilities[FRAMES][SYMBOLS]) {
    Path path = {.probability = 1};
    int length = 0;
    for (int frame = 0, before = 0; frame < FRAMES; frame++, before = number % SYMBOLS, number /= SYMBOLS) {
        const int symbol = number % SYMBOLS;
        const bool is_idle_space =
            SYMBOL_TEXTS[symbol] == ' ' && (length == 0 || path.text[length - 1] == ' ');
        path.probability *= probabilities[frame][symbol];
        if (symbol != 0 && symbol != before && !is_idle_space)
            path.text[length++] = SYMBOL_TEXTS[symbol];
    }
    trim(path.text);
    return path;
}

static int compare_texts(const void *a, const void *b) {
    return strcmp(((const Path *)a)->text, ((const Path *)b)->text);
}

static double score_by_formula(const TextScoring *scoring, Path path) {
    if (!scoring->model)
        return 0;
    const NgramModel *ngrams = &scoring->model->ngrams;
    NgramContext context = scoring->scores_ends ? sentence_start(ngrams) : (NgramContext){0};
    double log10_probability = 0, words = 0;
    char *rest;
    for (const char *word = strtok_r(path.text, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        const int32_t id = word_id(ngrams, word);
        log10_probability += id == NOT_INDEXED
                                 ? score_word(ngrams, &context, UNKNOWN_WORD) + scoring->unknown_offset
                                 : score_word(ngrams, &context, id);
        words++;
    }
    if (scoring->scores_ends)
        log10_probability += score_word(ngrams, &context, SENTENCE_END);
    return scoring->alpha * M_LN10 * log10_probability + scoring->beta * words;
}

static Found best_of_all_paths(const TextScoring *scoring, const double probabilities[FRAMES][SYMBOLS]) {
    Path *paths = NEW(Path, PATHS);
    for (int number = 0; number < PATHS; number++)
        paths[number] = follow_path(number, probabilities);
    qsort(paths, PATHS, sizeof *paths, compare_texts);
    Found best = {.score = -INFINITY};
    for (int first = 0, end = 0; first < PATHS; first = end) {
        double sum = 0;
        for (; end < PATHS && compare_texts(&paths[first], &paths[end]) == 0; end++)
            sum += paths[end].probability;
        const double score = log(sum) + score_by_formula(scoring, paths[first]);
        if (score > best.score)
            best = (Found){phrase("%s", paths[first].text), score, log(sum)};
    }
    free(paths);
    return best;
}

static void expect_best_of_all_paths(const Vocabulary *vocabulary, const LanguageModel *model, int seed) {
    const RandomStream stream = random_stream(random_key(seed, 0, 0), RANDOM_TEST_DATA, 0);
    float draws[FRAMES + 1][SYMBOLS];
    random_fill_uniform(draws[0], sizeof draws / sizeof(float), stream, -2, 2);
    const float *weights = draws[FRAMES];
    const TextScoring scoring = {seed % 4 ? model : NULL, fabsf(weights[0]) / 2, 1 + weights[1],
                                 weights[2] - 2, .scores_ends = seed % 3 > 0};
    double probabilities[FRAMES][SYMBOLS];
    Choices choices = {0};
    for (int frame = 0; frame < FRAMES; frame++) {
        const float *own = draws[frame];
        const float logits[] = {own[0], -INFINITY, -INFINITY, -INFINITY, own[1], own[2], own[3]};
        add_choices(&choices, vocabulary, logits, 1, -100);
        for (int i = 0; i < SYMBOLS; i++)
            probabilities[frame][i] =
                expf(own[i]) / (expf(own[0]) + expf(own[1]) + expf(own[2]) + expf(own[3]));
    }
    const Found found = find_text(&(SearchSettings){vocabulary, scoring, PATHS, INFINITY}, &choices);
    const Found best = best_of_all_paths(&scoring, (const double(*)[SYMBOLS])probabilities);
    cr_expect(strcmp(found.text.chars, best.text.chars) == 0 && fabs(found.score - best.score) < 1e-5 &&
                  fabs(found.acoustic - best.acoustic) < 1e-5,
              "seed %d: \"%s\" with %f, not \"%s\" with %f", seed, found.text.chars, found.score,
              best.text.chars, best.score);
    free(choices.items);
}

Test(search, a_wide_beam_finds_the_best_of_all_paths) {
    Vocabulary vocabulary = vocabulary_of("| A B");
    write_file("tiny.arpa", TINY_MODEL);
    LanguageModel model = must_read("tiny.arpa", &vocabulary);
    for (int seed = 0; seed < 100; seed++)
        expect_best_of_all_paths(&vocabulary, &model, seed);
    language_model_free(&model);
    vocabulary_free(&vocabulary);
}

/* ---- Pruning, and long recordings ---- */

/* In case 0 the sound favours HAT, and the language model MAT. */
Test(search, the_beam_and_the_margin_each_limit_the_hypotheses) {
    Choices choices = {0};
    add_logits(&choices, &letters, logits_of_case(0));
    const TextScoring scoring = default_scoring(&english);
    const SearchSettings narrow[] = {{&letters, scoring, .beam = 1, .margin = 10},
                                     {&letters, scoring, .beam = 100, .margin = 0}};
    for (int64_t i = 0; i < COUNT_OF(narrow); i++)
        cr_expect_str_eq(find_text(&narrow[i], &choices).text.chars, "THE CAT SAT ON THE HAT");
    free(choices.items);
}

/* Each Q is almost a J, an X or a Z. Hypotheses that differ only in those, long past, must not crowd out MAT,
 * which sounds less likely than HAT. */
Test(search, the_end_of_a_long_recording_is_searched_as_well_as_its_start) {
    enum { REPEATS = 150, WORDS = 7 };
    const char *path = "Q|THE|CAT|SAT|ON|THE|HAT|";
    Choices choices = {0};
    for (int i = 0; i < REPEATS; i++) {
        const Logits logits = spoken(&letters, path);
        float *q = logits.values, *h = logits.values + (strstr(path, "HAT") - path) * letters.tokens.count;
        q[find_token(&letters, "J")] = q[find_token(&letters, "X")] = q[find_token(&letters, "Z")] =
            q[find_token(&letters, "Q")] - 0.01f;
        h[find_token(&letters, "M")] = h[find_token(&letters, "H")] - 0.3f;
        add_logits(&choices, &letters, logits);
    }
    const SearchSettings settings = default_search(&letters, &english);
    const Emissions emissions = search_clip(&settings, &choices).emissions;
    TimedWords words = time_words(&letters, &emissions, (FrameClock){0, SAMPLE_RATE});
    cr_assert(words.count == (int64_t)REPEATS * WORDS, "%d", (int)words.count);
    static const char *const SENTENCE[WORDS] = {"Q", "THE", "CAT", "SAT", "ON", "THE", "MAT"};
    const double period = (double)strlen(path); /* frames, which this clock counts as seconds */
    int wrong = 0;
    for (int i = 0; i < words.count; i++)
        wrong += strcmp(words.items[i].text, SENTENCE[i % WORDS]) != 0 ||
                 (i >= WORDS && words.items[i].start != words.items[i - WORDS].start + period);
    cr_expect(wrong == 0, "%d words are wrong", wrong);
    timed_words_free(&words);
    free(emissions.items);
    free(choices.items);
}

static void note_result(void *context, int64_t clip, const Emissions *emissions) {
    char *text = spell_emissions(&letters, emissions->items, emissions->count);
    text_append(context, "%d %s\n", (int)clip, text);
    free(text);
}

static void put_in_pieces(SearchQueue *queue, int number, int64_t size, bool gives_up) {
    const Logits logits = logits_of_case(number);
    const int64_t width = letters.tokens.count;
    for (int64_t first = 0; first < logits.frames; first += size) {
        const int64_t frames = min64(size, logits.frames - first);
        const bool is_last = first + frames == logits.frames;
        float *piece = is_last && gives_up ? NULL : NEW(float, frames *width);
        if (piece)
            memcpy(piece, logits.values + first * width, (size_t)(frames * width) * sizeof(float));
        search_queue_put(queue, (LogitPiece){number, piece, frames, is_last});
    }
    free(logits.values);
}

Test(search, clips_in_pieces_come_back_in_order_from_any_number_of_threads) {
    const SearchSettings settings = default_search(&letters, &english);
    for (int threads = 1; threads <= 5; threads += 2) {
        Text found = {0}, expected = {0};
        SearchQueue *queue = search_queue_start(&settings, threads, note_result, &found);
        for (int number = 0; number < CASES; number++) {
            const bool gives_up = number % 5 == 2;
            put_in_pieces(queue, number, 1 + 4 * number, gives_up);
            if (!gives_up)
                text_append(&expected, "%d %s\n", number, json_string_value(field_of_case(number, "text")));
        }
        search_queue_finish(queue);
        cr_expect_str_eq(found.chars, expected.chars);
        free(found.chars);
        free(expected.chars);
    }
}

/* ---- Alphabets ---- */

Test(search, a_model_in_the_other_case_gives_the_same_results) {
    must_run("tr A-Z a-z <'" FIXTURE "/lm.arpa' | sed \"s/'/’/g\" >lower.arpa");
    LanguageModel lower = must_read("lower.arpa", &letters);
    cr_expect(lower.respelled == 62 && english.respelled == 0);
    const SearchSettings settings = default_search(&letters, &lower);
    for (int number = 0; number < CASES; number++) {
        Choices choices = {0};
        add_logits(&choices, &letters, logits_of_case(number));
        expect_case(&settings, &choices, number, false);
        free(choices.items);
    }
    language_model_free(&lower);
}

/* In the path, ? is the first of two tokens with this probability, and otherwise the second. Spaces part the
 * model's words, which are equally likely. */
typedef struct {
    const char *tokens, *words, *path, *likelier, *other;
    float probability;
    const char *expected;
} Doubt;

static void expect_outcome(const Doubt *doubt, double alpha) {
    Vocabulary vocabulary = vocabulary_of(doubt->tokens);
    must_run("set %s; { printf '\\\\data\\\\\\nngram 1=%%d\\n\\\\1-grams:\\n-5 <unk>\\n' $(($# + 1)); printf "
             "-- '-1 %%s\\n' \"$@\"; echo '\\end\\'; } >doubt.arpa",
             doubt->words);
    LanguageModel model = must_read("doubt.arpa", &vocabulary);
    SearchSettings settings = default_search(&vocabulary, &model);
    settings.scoring.alpha = alpha;
    Phrase path = phrase("%s", doubt->path);
    char *mark = strchr(path.chars, '?');
    *mark = '\0';
    const int64_t frame = characters_in(path.chars);
    *mark = '_';
    const Logits logits = spoken(&vocabulary, path.chars);
    float *row = logits.values + frame * vocabulary.tokens.count;
    row[find_token(&vocabulary, doubt->likelier)] = 100;
    row[find_token(&vocabulary, doubt->other)] = 100 + logf(1 / doubt->probability - 1);
    Choices choices = {0};
    add_logits(&choices, &vocabulary, logits);
    const Found found = find_text(&settings, &choices);
    cr_expect_str_eq(found.text.chars, doubt->expected, "%s gives %s with alpha %g", doubt->path,
                     found.text.chars, alpha);
    free(choices.items);
    language_model_free(&model);
    vocabulary_free(&vocabulary);
}

Test(search, a_sure_break_stays_between_unknown_words_unless_they_make_a_known_one) {
    static const Doubt DOUBTS[] = {
        {"| A B C", "C", "C|AB?BA|", "|", "<pad>", 0.96f, "C AB BA"},
        {"| A B C", "ABC", "AB__?___BA", "|", "<pad>", 0.96f, "AB BA"},
        {"| A B C", "C", "ABABABAB?C|", "|", "<pad>", 0.96f, "ABABABAB C"},
        {"| A B C", "ABBA", "AB?BA", "|", "<pad>", 0.96f, "ABBA"},
        {"▁ ▁B A B C", "C", "▁AC?AC", "▁B", "B", 0.96f, "AC BAC"},
    };
    for (int64_t i = 0; i < COUNT_OF(DOUBTS); i++) {
        expect_outcome(&DOUBTS[i], 0.5);
        expect_outcome(&DOUBTS[i], 2);
    }
}

Test(search, in_mixed_text_each_unspaced_character_is_a_word_and_pieces_make_words) {
    static const Doubt DOUBTS[] = {
        {"| 天 在 再 a b", "天 在 ab", "天?天|ab|天", "再", "在", 0.6f, "天在天 ab 天"},
        {"| 天 a b", "天 ab", "天a?天", "a", "b", 0.6f, "天ab天"},
        {"| ท ำ า น", "ทำ นา", "ท?|นา", "า", "ำ", 0.6f, "ทำ นา"},
        {"▁ ▁B A B C", "AC BC", "▁A_?", "B", "C", 0.6f, "AC"},
    };
    for (int64_t i = 0; i < COUNT_OF(DOUBTS); i++)
        expect_outcome(&DOUBTS[i], 0.5);
}

Test(search, each_phoneme_is_a_word_of_the_model) {
    Vocabulary vocabulary = vocabulary_of("| a b");
    vocabulary.kind = TOKENS_PHONES;
    write_file("phonemes.arpa", "\\data\\\nngram 1=2\n\\1-grams:\n-1 a\n-2 b\n\\end\\\n");
    LanguageModel model = must_read("phonemes.arpa", &vocabulary);
    const SearchSettings settings = default_search(&vocabulary, &model);
    Choices choices = {0};
    add_logits(&choices, &vocabulary, spoken(&vocabulary, "aab|b_a"));
    const Found found = find_text(&settings, &choices);
    cr_expect_str_eq(found.text.chars, "a b b a");
    cr_expect_float_eq(found.score, 0.5 * M_LN10 * -6 + 4 * 1.5, 1e-5);
    free(choices.items);
    language_model_free(&model);
    vocabulary_free(&vocabulary);
}

/* ---- Weights ---- */

static ErrorCounts errors_in_a_bowl(void *context, LmWeights weights) {
    const LmWeights *lowest = context;
    return (ErrorCounts){.word_errors = llround(
                             1e4 * hypot(6 * (weights.alpha - lowest->alpha), weights.beta - lowest->beta))};
}

static ErrorCounts errors_at_odds(void *context, LmWeights weights) {
    return (ErrorCounts){.word_errors = llround(100 * fabs(weights.alpha - 2)),
                         .character_errors = llround(100 * fabs(weights.alpha - 1))};
}

Test(search, tuning_follows_the_main_rate) {
    cr_expect_eq(
        search_weights((LmWeights){0}, true, false, RATE_WER, errors_at_odds, NULL).best.weights.alpha, 2);
    cr_expect_eq(
        search_weights((LmWeights){0}, true, false, RATE_CER, errors_at_odds, NULL).best.weights.alpha, 1);
}

Test(search, tuning_finds_the_lowest_point_even_outside_its_grid) {
    LmWeights lowest[] = {{0.8125, -0.375}, {3.5, 9}, {0, 1.5}};
    const LmWeights start = {0.3, 1};
    for (int64_t i = 0; i < COUNT_OF(lowest); i++) {
        const WeightSearch both = search_weights(start, true, true, RATE_WER, errors_in_a_bowl, &lowest[i]);
        cr_expect(both.best.weights.alpha == lowest[i].alpha && both.best.weights.beta == lowest[i].beta);
        cr_expect(both.start.errors.word_errors == errors_in_a_bowl(&lowest[i], start).word_errors);
        const LmWeights one =
            search_weights(start, false, true, RATE_WER, errors_in_a_bowl, &lowest[i]).best.weights;
        cr_expect(one.alpha == start.alpha && one.beta == lowest[i].beta);
    }
}
