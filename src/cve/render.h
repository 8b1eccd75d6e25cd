/* The forms of a benchmark's report. */
#pragma once

#include "cve/totals.h"

void render_summary(GString *out, const Board *board);
void render_markdown(GString *out, const Board *board);
void render_csv(GString *out, const Board *board);
void render_json(GString *out, const Board *board);
void render_html(GString *out, const Board *board);

/* The benchmark's own tables, from a board with its scoring. Returns the file's name. */
enum { TEXT_TABLES = 9 };
char *render_text_table(GString *out, const Board *board, unsigned number);

/* The parts that the JSON and the page share. */
json_object *render_overview(const Board *board);
void render_score(json_object *object, const Score *score);
