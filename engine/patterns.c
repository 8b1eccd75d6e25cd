/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Matching paths against globs. Only the latest star is ever retried, so no pattern is exponential.
 */
#include "patterns.h"

static bool ends_name(HChar c)
{
    return c == '/' || !c;
}

/* Takes one UTF-8 character. Its bytes are left as they are, which keeps the order. */
static UInt take_character(const HChar **text)
{
    UInt character = (UChar) * (*text)++;

    for (UInt i = 0; i < 3 && character >= 0xc0 && (**text & 0xc0) == 0x80; i++)
        character = character << 8 | (UChar) * (*text)++;
    return character;
}

static UInt take_literal(const HChar **pattern)
{
    if (**pattern == '\\' && !ends_name((*pattern)[1]))
        ++*pattern;
    return take_character(pattern);
}

/* Takes one element other than a star, and says whether it matches. */
static bool take_element(const HChar **pattern, UInt character)
{
    if (**pattern == '?') {
        ++*pattern;
        return true;
    }
    if (**pattern == '[') {
        bool negated = (*pattern)[1] == '!' || (*pattern)[1] == '^';
        bool found = false;

        for (const HChar *at = *pattern + 1 + negated; !ends_name(*at);) {
            UInt low = take_literal(&at);
            UInt high = low;

            if (*at == '-' && at[1] != ']' && !ends_name(at[1])) {
                at++;
                high = take_literal(&at);
            }
            found |= low <= character && character <= high;
            if (*at == ']') {
                *pattern = at + 1;
                return found != negated;
            }
        }
    }
    return take_literal(pattern) == character;
}

static bool name_matches(const HChar *pattern, const HChar *name)
{
    const HChar *after_star = NULL;
    const HChar *retry = NULL;

    if (*name == '.' && *pattern != '.' && *pattern != '\\')
        return false;
    while (!ends_name(*name)) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = name;
        } else if (ends_name(*pattern) || !take_element(&pattern, take_character(&name))) {
            if (!after_star)
                return false;
            take_character(&retry);
            pattern = after_star;
            name = retry;
        }
    }
    while (*pattern == '*')
        pattern++;
    return ends_name(*pattern);
}

static const HChar *next_name(const HChar *path)
{
    while (!ends_name(*path))
        path++;
    while (*path == '/')
        path++;
    return path;
}

bool glob_matches(const HChar *pattern, const HChar *path)
{
    const HChar *after_stars = NULL;
    const HChar *retry = NULL;

    while (*path) {
        if (pattern[0] == '*' && pattern[1] == '*' && ends_name(pattern[2])) {
            after_stars = pattern = next_name(pattern);
            retry = path;
        } else if (*pattern && name_matches(pattern, path)) {
            pattern = next_name(pattern);
            path = next_name(path);
        } else if (after_stars && *retry != '.') {
            pattern = after_stars;
            path = retry = next_name(retry);
        } else {
            return false;
        }
    }
    return !*pattern;
}
