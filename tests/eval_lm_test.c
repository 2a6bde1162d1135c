/* `w2v-eval lm` against the formulas of Kneser-Ney, and `convert --lm`. The recogniser writes A, B and C. */
#include "base/random.h"
#include "src/ngrams/arpa.h"
#include "src/spelling/tally.h"
#include "tests/support/programs.h"

#include <math.h>
#include <stdlib.h>

#define LM "w2v-eval lm model "

static void start(void) {
    enter_workspace();
    must_run("cp -r '%s/tests/data/models/transformers5/ctc' model && cp audio/{0,2}.wav .", SOURCE_DIR);
    write_file("text.txt", "Ab, bb [noise] cab!\n\nab BB\n");
}

TestSuite(eval_lm, .init = start, .fini = leave_workspace);

/* ---- The formulas, on sentences in which each word is one byte ---- */

enum { START = '(', END = ')', FIRST = '0', KINDS = 60 };

typedef struct {
    int order;
    Tally counts[MAX_NGRAM_ORDER + 1]; /* c, by order */
    double discounts[MAX_NGRAM_ORDER + 1][4];
    int fallbacks; /* orders with the usual discounts */
} Reference;

static Label word_of(char byte) {
    Label word = {""};
    for (int n = byte - FIRST + 3, i = 0; n > 0; n /= 3)
        word.chars[i++] = (char)('A' + n % 3);
    return byte == START ? (Label){"<s>"} : byte == END ? (Label){"</s>"} : word;
}

/* A few words are frequent, and many are rare. */
static StringList write_sentences(int count, int seed) {
    const RandomStream stream = random_stream(random_key(seed, 0, 0), RANDOM_TEST_DATA, 0);
    StringList sentences = {0};
    Text file = {0};
    for (int64_t position = 0; sentences.count < count; text_append(&file, "\n")) {
        Text bytes = {0};
        text_append(&bytes, "%c", START);
        for (int64_t left = 1 + random_below(stream, position++, 8); left > 0; left--) {
            const char byte = (char)(FIRST + (int)(KINDS * pow(random_unit(stream, position++), 4)));
            text_append(&bytes, "%c", byte);
            text_append(&file, "%s ", word_of(byte).chars);
        }
        text_append(&bytes, "%c", END);
        string_list_take(&sentences, bytes.chars);
    }
    write_file("text.txt", file.chars);
    free(file.chars);
    return sentences;
}

static void find_discounts(Reference *reference, int order) {
    double n[5] = {0}, *d = reference->discounts[order];
    for (int64_t i = 0; i < reference->counts[order].count; i++)
        n[reference->counts[order].items[i].count % 5] += reference->counts[order].items[i].count < 5;
    bool is_sound = true;
    for (int k = 1; k <= 3; k++) {
        d[k] = k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k];
        is_sound &= d[k] > 0 && d[k] < k;
    }
    for (int k = 1; !is_sound && k <= 3; k++)
        d[k] = k / 2.0;
    reference->fallbacks += !is_sound;
}

static Reference count_plainly(const StringList *sentences, int order) {
    Reference reference = {order};
    for (int n = order; n > 0; n--) {
        for (int64_t i = 0; i < sentences->count; i++)
            for (const char *at = sentences->items[i]; (int)strlen(at) >= n; at++)
                if (*at == START ? n > 1 : n == order)
                    tally_add(&reference.counts[n], (Span){at, n}, 0);
        for (int64_t i = 0; n < order && i < reference.counts[n + 1].count; i++)
            tally_add(&reference.counts[n], span_of(reference.counts[n + 1].items[i].text + 1), 0);
        find_discounts(&reference, n);
    }
    return reference;
}

/* Of a word after the `size` bytes of a history. */
static double plain_probability(const Reference *reference, const char *history, int size, char word,
                                double words) {
    if (size < 0)
        return 1 / words;
    const Tally *counts = &reference->counts[size + 1];
    double total = 0, taken = 0, kept = 0;
    for (const Tallied *item = counts->items; item < counts->items + counts->count; item++)
        if (strncmp(item->text, history, (size_t)size) == 0) {
            const double discount = reference->discounts[size + 1][item->count < 3 ? item->count : 3];
            total += (double)item->count;
            taken += discount;
            kept += item->text[size] == word ? (double)item->count - discount : 0;
        }
    const double lower = plain_probability(reference, history + 1, size - 1, word, words);
    return total > 0 ? (kept + taken * lower) / total : lower;
}

/* In every context of a sentence. */
static void expect_formulas(const NgramModel *model, const Reference *reference, const char *sentence) {
    NgramContext context = sentence_start(model);
    for (int place = 1; sentence[place]; place++) {
        double sum = 0;
        for (int32_t id = 0; id < model->word_count; id++) {
            NgramContext copy = context;
            sum += pow(10, score_word(model, &copy, id));
        }
        const int size = place < reference->order ? place : reference->order - 1;
        const double found = score_word(model, &context, word_id(model, word_of(sentence[place]).chars)),
                     expected = log10(plain_probability(reference, sentence + place - size, size,
                                                        sentence[place], (double)model->word_count - 1));
        cr_expect(fabs(sum - 1) < 1e-5 && fabs(found - expected) < 1e-5,
                  "order %d, %s at %d: %f, not %f; the sum is %f", reference->order, sentence, place, found,
                  expected, sum);
    }
}

Test(eval_lm, the_probabilities_are_kneser_neys_and_sum_to_one_on_texts_of_any_size) {
    enum { CHECKED = 10 };
    static const int SIZES[] = {1, 12, 400};
    int fallbacks = 0, orders = 0;
    for (int size = 0; size < 3; size++)
        for (int order = 1; order <= 4; order++) {
            StringList sentences = write_sentences(SIZES[size], order);
            must_run(LM "--text text.txt --out words.arpa.gz --overwrite --order %d", order);
            NgramModel model;
            Error error;
            cr_assert(read_arpa("words.arpa.gz", DATA_TEXT, &model, &error), "%s", error.message);
            Reference reference = count_plainly(&sentences, model.order);
            fallbacks += reference.fallbacks;
            orders += model.order;
            for (int64_t i = 0; i < sentences.count && i < CHECKED; i++) {
                char *sentence = sentences.items[i];
                expect_formulas(&model, &reference, sentence);
                sentence[1] = sentences.items[sentences.count - 1][1]; /* which gives unseen n-grams */
                expect_formulas(&model, &reference, sentence);
            }
            for (int n = 1; n <= order; n++)
                tally_free(&reference.counts[n]);
            ngram_model_free(&model);
            string_list_free(&sentences);
        }
    cr_expect(fallbacks > 0 && fallbacks < orders - 3, "%d of %d", fallbacks, orders);
}

/* ---- The command ---- */

Test(eval_lm, every_form_of_the_text_gives_one_model_in_the_recognisers_spelling) {
    must_run("ranks 2 " LM
             "--text text.txt --out plain.arpa --json && grep -P '^-[0-9.]+\\tAB BB CAB$' plain.arpa >&2");
    expect_printed_once(
        "\"order\": 3, \"sentences\": 2, \"words\": 5, \"unspellable_words\": 0, \"ngrams\": [6, 5, 4]}");
    write_file("table.csv", "path,speaker,sentence\n0.wav,x,\"Ab, bb cab\"\n2.wav,y,ab bb\n");
    write_file("lines.jsonl", "{\"path\": \"gone/0.wav\", \"text\": \"ab bb cab\"}\n{\"path\": "
                              "\"gone/2.wav\", \"text\": \"ab bb\"}\n");
    write_file("bare.tsv", "id\tsentence\tsource\n1\tab bb cab\tabc\n2\tab bb\tabc\n");
    write_file("bare.jsonl", "{\"text\": \"ab bb cab\", \"id\": \"abc\"}\n\n{\"text\": \"ab bb\"}\n");
    write_file("named.csv", "text,said\na,\"ab, bb cab\"\nb,ab bb\n");
    write_file("text.ltr", "A B | B B | C A B |\nA B | B B |\n");
    must_run("mkdir folder && cp {0,2}.wav folder && head -1 text.txt >folder/0.txt && tail -1 text.txt "
             ">folder/2.txt &&"
             "tr '\\n' '\\r' <text.txt | iconv -t UTF-16 | gzip >odd.txt.gz");
    static const char *const TEXTS[] = {
        "table.csv",      "lines.jsonl",    "text.ltr", "folder",     "folder/0.txt,folder/2.txt",
        "odd.txt.gz",     "'folder/*.txt'", "bare.tsv", "bare.jsonl", "'named.csv' --column said",
        "<(cat text.txt)"};
    for (int64_t i = 0; i < COUNT_OF(TEXTS); i++)
        must_run(LM "--text %s --out other.arpa.gz --overwrite && zcat other.arpa.gz | diff plain.arpa -",
                 TEXTS[i]);
}

/* Longer than a batch of the reader, and than a part of the writer. */
Test(eval_lm, a_long_text_gives_the_same_on_any_threads_and_in_one_line_too) {
    must_run("seq 200000 | tr 0-9 abcabcabca | paste -d' ' - - - - - - - - - - >once.txt && cat once.txt "
             "once.txt >long.txt && " LM "--text long.txt --out one.arpa --threads 1 --order 6 && " LM
             "--text long.txt --out three.arpa.gz --threads 3 --order 6 &&"
             "zcat three.arpa.gz | cmp one.arpa -");
    expect_printed("400,000 words in 40,000 sentences");
    must_run("tr '\\n' ' ' <long.txt >line.txt && " LM "--text line.txt --out line.arpa --json");
    cr_expect_eq(printed_number("words"), 400000);
}

Test(eval_lm, a_word_that_the_recogniser_cannot_write_is_unknown) {
    must_run("echo ab 21 cab >>text.txt && " LM
             "--text text.txt --out words.arpa && grep 'AB <unk> CAB' words.arpa");
    expect_printed_once("cannot write 1 of the 8 words of text.txt, such as \"21\"");
}

Test(eval_lm, bad_input_is_refused_with_the_cause_and_nothing_is_lost) {
    static const char *const CASES[][3] = {
        {"true", "--text absent.txt --out new.arpa", "cannot read absent.txt"},
        {"echo '... [noise]' >bad", "--text bad --out new.arpa", "bad has no words"},
        {"echo да нет ab >bad", "--text bad --out new.arpa", "cannot write 2 of the 3 words of bad"},
        {"printf 'ab\\nb\\xe9\\n' >bad", "--text bad --out new.arpa", "bad:2: the text is not UTF-8"},
        {"true", "--text text.txt --out new.arpa --order 7", "--order must be a whole number from 1 to 6"},
        {"true", "--text text.txt --out text.txt --overwrite", "is the text itself"},
        {"echo kept >old.arpa", "--text text.txt --out old.arpa",
         "old.arpa exists already, and is not as w2v-eval wrote it; --overwrite"},
        {"true", "--text text.txt --out model", "is not a file"},
        {"yes 'a b c' | head -c 3M >huge && truncate -s 1T huge", "--text huge --out new.arpa",
         "use a part of the text"},
    };
    for (int64_t i = 0; i < COUNT_OF(CASES); i++) {
        expect_status(2, "%s && " LM "%s", CASES[i][0], CASES[i][1]);
        expect_printed_once(CASES[i][2]);
    }
    expect_status(1, "seq 9000 | tr 0-9 abcabcabca >more.txt && ulimit -f 1 && " LM
                     "--text more.txt --out old.arpa --overwrite");
    must_run(
        "grep -x kept old.arpa && grep cab text.txt && test ! -e new.arpa && test ! -e old.arpa.partial");
}

Test(eval_lm, convert_packs_a_model_in_the_tokens_spelling_with_its_weights) {
    must_run(LM "--text text.txt --out words.arpa && { echo A title; tr 'A-Z\\t' 'a-z ' <words.arpa; } | "
                "gzip >other.gz &&"
                "w2v-eval convert model --out packed --lm other.gz --alpha 0.25 --beta 5 &&"
                "cmp words.arpa packed/language_model/3gram.arpa && grep -c Wav2Vec2ProcessorWithLM "
                "packed/preprocessor_config.json &&"
                "cat packed/alphabet.json packed/language_model/{attrs.json,unigrams.txt} | tr -d ' \\n'");
    expect_printed_once(
        "{\"labels\":[\"\",\"<s>\",\"</s>\",\"⁇\",\"\",\"A\",\"B\",\"C\"],\"is_bpe\":false}"
        "{\"alpha\":0.25,\"beta\":5.0,\"unk_score_offset\":-10.0,\"score_boundary\":true}ABBBCAB");
    expect_same_output("w2v-eval transcribe packed --data 2.wav --threads 1 --lm $1", "packed",
                       "'words.arpa --alpha 0.25 --beta 5'");
    expect_status(2, "w2v-eval convert model --out none --lm text.txt");
    expect_status(2, "w2v-eval convert model --out none --alpha 1");
    must_run("test ! -e none");
}
