/* The ARPA reader and the n-gram model, against KenLM's recorded scores and the formula of back-off. */
#include "base/alloc.h"
#include "base/random.h"
#include "src/ngrams/arpa.h"
#include "tests/support/programs.h"

#include <math.h>
#include <stdlib.h>

#define FIXTURE SOURCE_DIR "/tests/data/lm"

static void start(void) {
    enter_workspace();
    must_run("cp '" FIXTURE "/lm.arpa' .");
}

TestSuite(ngrams, .init = start, .fini = leave_workspace);

static NgramModel must_read(const char *path) {
    NgramModel model;
    Error error;
    cr_assert(read_arpa(path, DATA_TEXT, &model, &error), "%s", error.message);
    return model;
}

static double score_spelling(const NgramModel *model, NgramContext *context, const char *word) {
    const int32_t id = word_id(model, word);
    return score_word(model, context, id == NOT_INDEXED ? UNKNOWN_WORD : id);
}

static void expect_sentence(const NgramModel *model, const json_t *sentence, const char *about) {
    const char *text = json_string_value(json_object_get(sentence, "text"));
    const json_t *expected = json_object_get(sentence, "word_log10");
    char *words = format_string("%s </s>", text), *rest;
    NgramContext context = sentence_start(model);
    double sum = 0;
    size_t count = 0;
    for (const char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        const double score = score_spelling(model, &context, word);
        cr_expect(fabs(score - json_number_value(json_array_get(expected, count++))) < 1e-5,
                  "%s: %s in \"%s\" has %f", about, word, text, score);
        sum += score;
    }
    cr_expect(count == json_array_size(expected));
    cr_expect(fabs(sum - json_number_value(json_object_get(sentence, "log10"))) < 1e-5, "%s: %s", about,
              text);
    free(words);
}

static void expect_kenlms_scores(const char *path, const char *about) {
    json_t *recorded;
    Error error;
    cr_assert(json_read_object(FIXTURE "/expected.json", &recorded, &error), "%s", error.message);
    const json_t *sentences = json_object_get(recorded, "sentences");
    cr_assert(json_array_size(sentences) > 0);
    NgramModel model = must_read(path);
    for (size_t i = 0; i < json_array_size(sentences); i++)
        expect_sentence(&model, json_array_get(sentences, i), about);
    ngram_model_free(&model);
    json_decref(recorded);
}

Test(ngrams, sentences_score_as_in_kenlm) {
    expect_kenlms_scores("lm.arpa", "the fixture");
}

Test(ngrams, every_way_of_writing_a_model_gives_the_same_scores) {
    static const char *const FILTERS[] = {
        "gzip",
        "split -l 100 --filter=gzip",
        "iconv -f UTF-8 -t UTF-16",
        "sed 's/$/\\r/'",
        "tr '\\t' ' '",
        "sed 's/\\t/  \\t /g; s/^/ /; s/$/\\t/'",
        "sed '/^$/d'",
        "sed G",
        "sed '/^$/d' | sed '1s/^/\\xef\\xbb\\xbf/'",
        "sed '1i Made from 20 sentences\\nngram 1=5 was tried too'",
        "sed -E 's/^ngram (.)=/ngram  \\1=      /'",
        "sed 's/<unk>/<UNK>/; s/<s>/<S>/; s/-grams:/-GRAMS:/'",
        "sed -E 's/^(-[0-9.]+)\\t/\\1e+00\\t/'",
        "sed 's/^ngram 3=.*/&\\nngram 4=0/; s/^.end.$/\\\\4-grams:\\n&/'",
        "sed '$a Some words of the author'",
        "head -c -1",
    };
    for (int64_t i = 0; i < COUNT_OF(FILTERS); i++) {
        must_run("cat lm.arpa | %s >other", FILTERS[i]);
        expect_status(1, "cmp -s lm.arpa other");
        expect_kenlms_scores("other", FILTERS[i]);
    }
}

Test(ngrams, what_a_model_leaves_out_has_a_default) {
    write_file("bare.arpa", "\\data\\\nngram 1=4\nngram 2=2\n"
                            "\\1-grams:\n-1 A\n-2 B -0.5\n-inf C\n0.0001 D\n"
                            "\\2-grams:\n-0.75 A A\n-0.25 A A\n\\end\\\n");
    NgramModel model = must_read("bare.arpa");
    static const struct {
        const char *word;
        double score;
    } SENTENCE[] = {{"A", -1}, {"A", -0.25}, {"B", -2}, {"A", -1.5}, {"C", -99}, {"D", 0}, {"E", -100}};
    NgramContext context = sentence_start(&model);
    for (int64_t i = 0; i < COUNT_OF(SENTENCE); i++)
        cr_expect(score_spelling(&model, &context, SENTENCE[i].word) == SENTENCE[i].score, "word %d", (int)i);
    cr_expect(score_sentence_end(&model, context) == 0);
    ngram_model_free(&model);
}

/* A random model of four words. An n-gram is a number in base 5, whose digits 1 to 4 are its words. Two in
 * three are listed, whether or not their shorter forms are. */
enum { WORDS = 4, BASE = WORDS + 1 };

static int64_t power_of_base(int exponent) {
    return (int64_t)llround(pow(BASE, exponent));
}

static RandomBlock draws_for(int64_t ngram) {
    return random_block(random_stream(random_key(1, 0, 0), RANDOM_TEST_DATA, 0), (uint32_t)ngram);
}

static bool is_listed(int64_t ngram) {
    for (int64_t rest = ngram; rest > 0; rest /= BASE)
        if (rest % BASE == 0)
            return false;
    return ngram < BASE || draws_for(ngram).word[0] % 3 > 0;
}

/* Both are exact in a float, and in six decimals. */
static double probability_of(int64_t ngram) {
    return -(double)(draws_for(ngram).word[1] % 256) / 64;
}

static double backoff_of(int64_t ngram) {
    return is_listed(ngram) ? 0.5 - (double)(draws_for(ngram).word[2] % 128) / 64 : 0;
}

static double score_by_formula(int64_t ngram, int length) {
    return is_listed(ngram)
               ? probability_of(ngram)
               : backoff_of(ngram / BASE) + score_by_formula(ngram % power_of_base(length - 1), length - 1);
}

static void write_random_model(const char *path, int order) {
    Text header = {0}, entries = {0};
    for (int length = 1; length <= order; length++) {
        text_append(&entries, "\\%d-grams:\n", length);
        int count = 0;
        for (int64_t ngram = power_of_base(length - 1); ngram < power_of_base(length); ngram++) {
            if (!is_listed(ngram))
                continue;
            text_append(&entries, "%f", probability_of(ngram));
            for (int place = length - 1; place >= 0; place--)
                text_append(&entries, " w%d", (int)(ngram / power_of_base(place) % BASE));
            text_append(&entries, length < order ? " %f\n" : "\n", backoff_of(ngram));
            count++;
        }
        text_append(&header, "ngram %d=%d\n", length, count);
    }
    char *text = format_string("\\data\\\n%s%s\\end\\\n", header.chars, entries.chars);
    write_file(path, text);
    free(text);
    free(entries.chars);
    free(header.chars);
}

Test(ngrams, pruned_models_of_every_order_back_off_by_the_formula) {
    const RandomStream words = random_stream(random_key(2, 0, 0), RANDOM_TEST_DATA, 0);
    for (int order = 1; order <= MAX_NGRAM_ORDER; order++) {
        write_random_model("random.arpa", order);
        NgramModel model = must_read("random.arpa");
        NgramContext context = sentence_start(&model);
        int64_t ngram = 0, wrong = 0;
        for (int i = 0; i < 2000; i++) {
            const int word = 1 + (int)random_below(words, i, WORDS);
            ngram = (ngram * BASE + word) % power_of_base(order);
            wrong += score_spelling(&model, &context, phrase("w%d", word).chars) !=
                     score_by_formula(ngram, (int)min64(i + 1, order));
        }
        cr_expect(wrong == 0, "order %d: %d scores differ", order, (int)wrong);
        ngram_model_free(&model);
    }
}

/* Enough for the radix sort to go down two digits. */
Test(ngrams, a_large_table_finds_what_it_was_given_and_nothing_else) {
    enum { COUNT = 50000, REPEATS = 100 };
    NgramTable table = {0};
    for (int i = 0; i < COUNT + REPEATS; i++)
        ngram_table_add(&table, (NgramEntry){extend_key(0, i % COUNT), {(float)-i}});
    cr_expect(ngram_table_seal(&table) == REPEATS);
    int wrong = 0;
    for (int i = 0; i < 2 * COUNT; i++) {
        const NgramWeights *found = ngram_table_find(&table, extend_key(0, i));
        wrong += i < COUNT ? !found || found->probability != (float)-i : found != NULL;
    }
    cr_expect(wrong == 0, "%d", wrong);
    ngram_table_free(&table);
}

static void expect_refused(const char *command, const char *cause, const char *remedy) {
    must_run("{ %s; } <lm.arpa >bad", command);
    NgramModel model;
    Error error = {0};
    cr_expect(!read_arpa("bad", DATA_TEXT, &model, &error) && starts_with(error.message, cause) &&
                  strstr(error.message, remedy),
              "%s gives \"%s\"", command, error.message);
    ngram_model_free(&model);
}

Test(ngrams, a_damaged_file_is_refused_with_its_line_and_a_remedy) {
    static const char *const CASES[][3] = {
        {"head -n 3", "bad:3: the file is cut short", "download it again"},
        {"head -n 100", "bad:100: the file is cut short", "download it again"},
        {"head -n 100 | head -c -14", "bad:100: the file is cut short", "download it again"},
        {"head -n -1", "bad:374: the file is cut short", "download it again"},
        {"gzip | head -c -4", "bad: the gzip data is cut short", "download the file again"},
        {"gzip | head -c -8; echo checksum", "bad: the gzip data is damaged", "download the file again"},
        {"sed 100d", "bad:210: there are 135 2-grams above this line, but the header says 136",
         "ngram 2=135"},
        {"sed s/1=65/1=60/", "bad:73: there are 65 1-grams", "ngram 1=65"},
        {"sed s/3=162/3=9000000000000000000/", "bad:375: there are 162 3-grams", "ngram 3=162"},
        {"sed s/1=65/1=2000000000/", "bad:73: there are 65 1-grams", "ngram 1=65"},
        {"sed s/1=65/1=3000000000/", "bad:2: 3,000,000,000 words are more than the limit", "write the model"},
        {"sed s/2=136/2=-1/", "bad:3: expected \"ngram 2=COUNT\"", "write the model again"},
        {"sed /3=162/d", "bad:210: expected \\end\\, since the header lists no 3-grams", "write the model"},
        {"sed '/3=162/a ngram 4=1'", "bad:376: expected \\4-grams:", "write the model again"},
        {"sed '/3=162/a ngram 4=0\\nngram 5=0\\nngram 6=0\\nngram 7=0'", "bad:8: the order is above",
         "lower"},
        {"sed '100s/[.]/,/'", "bad:100: expected a log10 probability, 2 words", "write the model again"},
        {"sed -E '100s/^[^\\t]+/nan/'", "bad:100: expected a log10 probability", "write the model again"},
        {"sed '100s/ / A /'", "bad:100: expected a log10 probability", "write the model again"},
        {"sed '100s/ / QQ/'", "bad:100: \"QQ", "is not among the 1-grams"},
        {"sed '100s/ /\\x00/'", "bad is a binary file", "ARPA text"},
        {"sed '370s/ /\\x00/'", "bad:370: a zero byte", "copy it again"},
        {"head -n 9; printf %0300000d 0", "bad:10: the line is longer than the limit", "bytes"},
        {"cat - lm.arpa", "bad:376: a second model starts here", "merge"},
    };
    for (int64_t i = 0; i < COUNT_OF(CASES); i++)
        expect_refused(CASES[i][0], CASES[i][1], CASES[i][2]);
}

Test(ngrams, a_file_of_another_kind_is_named_with_a_remedy) {
    static const char *const CASES[][3] = {
        {"printf 'mmap lm http://kheafield.com/code format version 5\\n\\0'", "bad is KenLM's binary form",
         "the ARPA file from which build_binary made it"},
        {"printf 'iARPA\\n\\n'; cat", "bad is IRSTLM's intermediate form", "compile-lm --text=yes"},
        {"{ printf 'iARPA\\n\\n'; cat; } | gzip", "bad is IRSTLM's intermediate form", "compile-lm"},
        {"printf 'blmt 3 65 136 162\\n'", "bad is IRSTLM's binary form", "compile-lm --text=yes"},
        {"echo version https://git-lfs.github.com/spec/v1", "bad is a Git LFS pointer", "git lfs pull"},
        {"printf '\\xfd7zXZ\\0'", "bad is compressed with xz", "unpack it"},
        {"cat audio/0.wav", "bad is a binary file", "ARPA text"},
        {"yes the cat sat | head -n 20000", "bad is not an ARPA file",
         "`w2v-eval lm` estimates one from text"},
        {"true", "bad is not an ARPA file", "`w2v-eval lm` estimates one from text"},
    };
    for (int64_t i = 0; i < COUNT_OF(CASES); i++)
        expect_refused(CASES[i][0], CASES[i][1], CASES[i][2]);
}
