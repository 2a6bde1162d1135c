#include "src/eval/report/html.h"

#include "base/printable.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static const char STYLE[] =
    ":root{color-scheme:light dark;--page:#f5f6f8;--card:#fff;--ink:#1b2029;--soft:#5a6474;--rule:#e2e5ea;"
    "--bad:#b42318;--c0:#2563d9;--c1:#d9600f;--c2:#12876a;--c3:#b43fa6;--c4:#9a7b00;--c5:#0e8fb3;"
    "--c6:#d03050;--c7:#6b7280}\n"
    "@media(prefers-color-scheme:dark){:root{--page:#111419;--card:#1a1f27;--ink:#e6e9ee;--soft:#9ba5b4;"
    "--rule:#2c333e;--bad:#ff9087;--c0:#6ea3ff;--c1:#ffa257;--c2:#43cda4;--c3:#e68ada;--c4:#dcc04a;"
    "--c5:#55d0ef;--c6:#ff7d94;--c7:#aab2bf}}\n"
    "*{box-sizing:border-box}\n"
    "body{margin:0 auto;max-width:1320px;padding:24px 20px 40px;background:var(--page);color:var(--ink);"
    "font:14px/1.45 system-ui,sans-serif}\n"
    "h1{margin:0 0 14px;font-size:22px;overflow-wrap:anywhere}\n"
    "h1 small,.about,thead th,.legend,footer{color:var(--soft);font-weight:400}\n"
    "h1 small{font-size:15px;margin-left:6px}\n"
    "h2,summary{margin:0;font-size:15px;font-weight:600;overflow-wrap:anywhere}\n"
    "summary{cursor:pointer}\n"
    "p{margin:0;overflow-wrap:anywhere}\n"
    ".about,footer,thead th{font-size:12.5px}\n"
    ".card{margin:0 0 14px;padding:14px 16px;min-width:0;overflow-x:auto;background:var(--card);"
    "border:1px solid var(--rule);border-radius:10px}\n"
    ".grid{display:grid;gap:0 14px;grid-template-columns:repeat(auto-fill,minmax(min(340px,100%),1fr))}\n"
    ".grid .card{display:flex;flex-direction:column;padding-bottom:8px}\n"
    ".note{margin-top:8px;color:var(--bad)}\n"
    ".legend{display:flex;flex-wrap:wrap;gap:2px 18px;margin:0 2px 10px;overflow-wrap:anywhere}\n"
    ".card .legend{margin:6px 0 0}\n"
    ".swatch{display:inline-block;width:10px;height:10px;margin-right:6px;border-radius:3px;"
    "background:currentColor}\n"
    "table{width:100%;border-collapse:collapse;font-variant-numeric:tabular-nums}\n"
    "th,td{padding:6px 0 6px 16px;text-align:right;white-space:nowrap}\n"
    "tbody tr{border-top:1px solid var(--rule)}\n"
    "tbody th{font-weight:600}\n"
    "th:first-child,.settings th,.settings td{text-align:left;white-space:normal;overflow-wrap:anywhere;"
    "min-width:130px}\n"
    "th:first-child{padding-left:0}\n"
    ".settings{margin-top:6px}\n"
    ".settings tbody tr>*{padding-block:3px}\n"
    ".settings tbody{font:13px/1.45 ui-monospace,monospace}\n"
    ".settings tbody th{width:1%;white-space:nowrap;font-weight:400;padding-right:16px}\n"
    ".bar{width:32%;min-width:160px}\n"
    ".bar svg{display:block;width:100%;height:18px;border-radius:4px;fill:currentColor}\n"
    ".chart{display:block;width:100%;margin-top:auto;font-size:11.5px;color:var(--soft);fill:currentColor}\n"
    ".sample{width:26px;height:10px;margin-right:6px}\n"
    ".rule{stroke:var(--rule)}\n"
    ".level{stroke:currentColor;stroke-dasharray:4 4}\n"
    ".halo{stroke:var(--card);stroke-width:3px;paint-order:stroke;stroke-linejoin:round}\n"
    ".line,.dots{fill:none;stroke:currentColor;stroke-width:1.8;stroke-linecap:round;stroke-linejoin:round}\n"
    ".faint{stroke-width:1.1;opacity:.7}\n"
    ".dashed{stroke-dasharray:5 4}\n"
    ".dots{stroke-width:5}\n"
    ".band{fill:currentColor;opacity:.14}\n"
    ".probe{fill:transparent}\n"
    ".probe:hover{fill:var(--soft);opacity:.18}\n";

void append_escaped(Text *page, const char *text) {
    while (*text)
        if (strchr("<>&\"'", *text))
            text_append(page, "&#%d;", *text++);
        else
            text_append(page, "%s", take_printable(&text).chars);
}

void begin_page(Text *page, const char *title) {
    text_append(page, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                      "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
                      "<meta http-equiv=\"Content-Security-Policy\" "
                      "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\n"
                      "<link rel=\"icon\" href=\"data:,\">\n<title>");
    append_escaped(page, title);
    text_append(page, "</title>\n<style>\n%s", STYLE);
    for (int i = 0; i < COLOUR_COUNT; i++)
        text_append(page, ".c%d{color:var(--c%d)}\n", i, i);
    text_append(page, "</style>\n</head>\n<body>\n");
}

void append_heading(Text *page, const char *title, const char *subtitle) {
    text_append(page, "<h1>");
    append_escaped(page, title);
    text_append(page, " <small>%s</small></h1>\n", subtitle);
}

void end_page(Text *page) {
    text_append(page, "<footer>w2v " W2V_VERSION "</footer>\n</body>\n</html>\n");
}

void append_swatch(Text *page, int64_t colour) {
    text_append(page, "<span class=\"swatch c%" PRId64 "\"></span>", colour % COLOUR_COUNT);
}

Label as_figure(double value) {
    if (fabs(value) >= 9999.5 && fabs(value) < 1e9)
        return with_commas(llround(value));
    Label label = {"–"};
    if (!isnan(value))
        snprintf(label.chars, sizeof label.chars, "%.4g", value);
    return label;
}
