/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "labels.h"

#include "lanes.h"
#include "shadow.h"

#define PAGES_AT_ONCE 64

typedef struct Page {
    Label labels[LABEL_PAGE];
    struct Page *next; /* of all pages */
    struct Page *next_free;
    bool used;
} __attribute__((aligned(64))) Page;

PageEntry *labels_directory;
UInt labels_pages_in_use;

static Page *pages;
static Page *free_pages;

void labels_start(void)
{
    labels_directory = allocate_pages(LABEL_PAGE_LIMIT * sizeof(PageEntry));
}

static Page *page_of(PageEntry entry)
{
    return entry & PAGE_NUMBERED ? NULL : (Page *)(Addr)entry;
}

static Page *new_page(void)
{
    static Page *fresh, *fresh_end;
    Page *page = free_pages;

    if (page) {
        free_pages = page->next_free;
    } else {
        if (fresh == fresh_end) {
            fresh = allocate_dense(PAGES_AT_ONCE * sizeof(Page));
            fresh_end = fresh + PAGES_AT_ONCE;
        }
        page = fresh++;
        page->next = pages;
        pages = page;
    }
    page->used = true;
    labels_pages_in_use++;
    return page;
}

static void replace_entry(Addr address, PageEntry entry)
{
    PageEntry old = *labels_entry(address);
    Page *page = page_of(old);

    if (page) {
        page->used = false;
        page->next_free = free_pages;
        free_pages = page;
        labels_pages_in_use--;
    }
    if (old != entry)
        *labels_entry(address) = entry;
}

static Label *writable_labels(Addr address)
{
    PageEntry *entry = labels_entry(address);
    Page *page = page_of(*entry);

    if (!page) {
        page = new_page();
        for (UInt i = 0; *entry && i < LABEL_PAGE; i++)
            page->labels[i] = numbered_label(*entry, i);
        *entry = (Addr)page;
    }
    return page->labels + address % LABEL_PAGE;
}

static SizeT in_page(Addr start, SizeT length)
{
    return MIN(length, LABEL_PAGE - start % LABEL_PAGE);
}

/* The entry of a page in which address has this position. */
static PageEntry numbering(Addr address, UInt position)
{
    return (PageEntry)(UInt)(position - address % LABEL_PAGE) << 32 | PAGE_NUMBERED;
}

void labels_number(Addr start, SizeT length, UInt position)
{
    for (SizeT part; length; start += part, position += part, length -= part) {
        PageEntry entry = *labels_entry(start), numbered = numbering(start, position);

        part = in_page(start, length);
        if (part == LABEL_PAGE || !entry || entry == numbered) {
            replace_entry(start, numbered);
            continue;
        }

        Label *labels = writable_labels(start);
        for (UInt i = 0; i < part; i++)
            labels[i] = label_of_range(position + i, position + i + 1);
    }
}

void labels_load(Addr start, SizeT length, Label *labels)
{
    for (SizeT part; length; start += part, labels += part, length -= part) {
        PageEntry entry = *labels_entry(start);
        const Page *page = page_of(entry);

        part = in_page(start, length);
        for (UInt i = 0; i < part; i++)
            labels[i] =
                page ? page->labels[start % LABEL_PAGE + i] : numbered_label(entry, start + i);
    }
}

void labels_read(Addr start, SizeT length, Label *labels)
{
    labels_load(start, length, labels);
    for (SizeT i = 0; i < length; i++) {
        UChar bits;

        if (!label_is_lanes(labels[i]))
            continue;
        shadow_read(start + i, 1, &bits);
        labels[i] = bits ? lanes_settle(labels[i], bits) : 0;
    }
}

static bool are_consecutive(const Label *labels, SizeT count)
{
    UInt position = range_start(labels[0]);

    for (UInt i = 0; i < count; i++) {
        if (labels[i] != label_of_range(position + i, position + i + 1))
            return false;
    }
    return true;
}

void labels_write(Addr start, SizeT length, const Label *labels)
{
    for (SizeT part; length; start += part, labels += part, length -= part) {
        part = in_page(start, length);
        /* So a plain copy of the input costs no more than the input does. */
        if (are_consecutive(labels, part)) {
            labels_number(start, part, range_start(labels[0]));
            continue;
        }

        Label *stored = writable_labels(start);
        for (UInt i = 0; i < part; i++)
            stored[i] = labels[i];
    }
}

void labels_move(Addr from, Addr to, SizeT length)
{
    for (SizeT done = 0; done < length; done += LABEL_PAGE) {
        PageEntry entry = *labels_entry(from + done);

        if (!entry)
            continue;
        *labels_entry(from + done) = 0;
        replace_entry(to + done, entry);
    }
}

void labels_release(Addr start, SizeT length)
{
    Addr end = VG_ROUNDDN(start + length, LABEL_PAGE);

    for (Addr page = VG_ROUNDUP(start, LABEL_PAGE); page < end; page += LABEL_PAGE)
        replace_entry(page, 0);
}

void labels_keep_all(void)
{
    for (const Page *page = pages; page; page = page->next) {
        if (page->used)
            lanes_keep(page->labels, LABEL_PAGE);
    }
}
