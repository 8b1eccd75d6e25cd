#include "report/page.h"

/* Made by the build. */
extern const Embedded page_files[];

static char *digest_of(const char *text)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 digest[32];
    gsize size = sizeof digest;

    g_checksum_update(checksum, (const guchar *)text, -1);
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

/* In JSON a '<' can only be in a string, where this spelling cannot end the element. */
static void append_data(GString *out, const char *json)
{
    for (const char *mark; (mark = strchr(json, '<')); json = mark + 1)
        g_string_append(g_string_append_len(out, json, mark - json), "\\u003c");
    g_string_append(out, json);
}

void page_append(GString *out, const Page *page)
{
    g_autofree char *title = g_markup_escape_text(page->title, -1);
    g_autofree char *style =
        g_strconcat(embedded_find(page_files, "page.css")->text, page->style, NULL);
    g_autofree char *script =
        g_strconcat(embedded_find(page_files, "page.js")->text, page->script, NULL);
    g_autofree char *style_digest = digest_of(style);
    g_autofree char *script_digest = digest_of(script);

    g_string_append_printf(
        out,
        PAGE_OPENING
        "<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
        "<meta name=\"generator\" content=\"weir\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
        "img-src data:; style-src 'sha256-%s'; script-src 'sha256-%s'\">\n"
        "<link rel=\"icon\" href=\"data:,\">\n<title>%s</title>\n<style>%s</style>\n</head>\n"
        "<body>\n<main id=\"page\"><noscript>This page needs JavaScript.</noscript></main>\n"
        "<script type=\"application/json\" id=\"data\">",
        style_digest, script_digest, title, style);
    append_data(out, page->data);
    g_string_append_printf(out, "</script>\n<script>%s</script>\n</body>\n</html>\n", script);
}
