/* The sources of entries: one bare clone for each repository, and a checkout for each commit. */
#pragma once

#include "cve/entry.h"
#include "cve/settings.h"

/* Runs git in a repository, or in none, with the arguments up to NULL. output may be NULL. */
bool checkout_git(const char *repository, GString *output, WeirError **error,
                  ...) G_GNUC_NULL_TERMINATED;
/* The caller's, without what would point git elsewhere or make it ask. */
GStrv checkout_git_environment(void);

typedef enum {
    CHECKOUT_ABSENT, /* or a clone that did not finish */
    CHECKOUT_PLAIN,  /* files that git did not put there */
    CHECKOUT_WHOLE,
} CheckoutState;

CheckoutState checkout_state(const Side *side);

/* Makes the side's checkout, unless it is there. Anything else in its place is moved aside, which
 * is told in log. Any number of threads and machines may do this at once. */
bool checkout_fetch(const Settings *settings, const Entry *entry, SideName side, bool over_ssh,
                    GString *log, WeirError **error);

/* Removes what a process that was killed has left. */
void checkout_tidy(const Settings *settings);

/* Whether prePatch is no parent of postPatch, which has been fetched. */
bool checkout_is_not_one_patch(const Entry *entry);
/* Where the objects of the entry's checkouts are. */
char *checkout_clones_folder(const Settings *settings, const Entry *entry);
