/* The frame of every HTML page: one file that loads nothing, in a light and a dark look.
 *
 * A page's content is drawn by its script, from data, with the functions of page.js. Those make
 * text nodes only, and the page's security policy lets no other script run. */
#pragma once

#include <glib.h>

#include "report/embedded.h"

#define PAGE_OPENING "<!DOCTYPE html>\n<!-- weir page, format 1 -->\n"

typedef struct {
    const char *title;
    const char *data;   /* JSON, which the script gets as `data` */
    const char *style;  /* follows page.css; may be NULL */
    const char *script; /* follows page.js */
} Page;

void page_append(GString *out, const Page *page);
