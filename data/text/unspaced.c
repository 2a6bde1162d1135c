#include "data/text/unspaced.h"

#include "base/numbers.h"

#define IDEOGRAPHIC 2.5
#define ALPHABETIC 5.0

/* In Unicode's order. */
static const struct {
    int32_t first, last;
    double word_letters;
} UNSPACED[] = {
    {0x0e00, 0x109f, ALPHABETIC},    /* Thai, Lao, Tibetan, Myanmar */
    {0x1780, 0x17ff, ALPHABETIC},    /* Khmer */
    {0x1950, 0x1aaf, ALPHABETIC},    /* Tai Le, New Tai Lue, Buginese, Tai Tham */
    {0x1b00, 0x1b7f, ALPHABETIC},    /* Balinese */
    {0x2e80, 0x312f, IDEOGRAPHIC},   /* radicals, 々 and 〇, kana, Bopomofo */
    {0x3190, 0x31ff, IDEOGRAPHIC},   /* more of those */
    {0x3400, 0xa4cf, IDEOGRAPHIC},   /* Han, Yi */
    {0xa980, 0xa9ff, ALPHABETIC},    /* Javanese, more Myanmar */
    {0xaa60, 0xaadf, ALPHABETIC},    /* more Myanmar, Tai Viet */
    {0xf900, 0xfaff, IDEOGRAPHIC},   /* variants of Han */
    {0xff66, 0xff9f, IDEOGRAPHIC},   /* narrow kana */
    {0x11700, 0x1174f, ALPHABETIC},  /* Ahom */
    {0x17000, 0x1b2ff, IDEOGRAPHIC}, /* Tangut, old kana, Nüshu */
    {0x20000, 0x3ffff, IDEOGRAPHIC}, /* rare Han */
};

double word_letters(int32_t character) {
    for (int64_t i = 0; i < COUNT_OF(UNSPACED) && character >= UNSPACED[i].first; i++)
        if (character <= UNSPACED[i].last)
            return UNSPACED[i].word_letters;
    return 0;
}
