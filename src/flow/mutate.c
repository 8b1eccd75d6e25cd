#include "flow/mutate.h"

#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

enum { FIELD_TRIES = 24, MOST_HEADER_BYTES = 12 };

typedef struct {
    size_t start;
    size_t size;
} Span;

typedef struct {
    size_t offset;
    unsigned width;
    bool big_endian;
} Field;

void input_splice(GByteArray *input, size_t offset, size_t removed, const void *bytes, size_t size)
{
    size_t rest = input->len - offset - removed;
    size_t length = offset + size + rest;

    g_byte_array_set_size(input, MAX(MAX(length, input->len), 1));
    memmove(input->data + offset + size, input->data + offset + removed, rest);
    if (size)
        memcpy(input->data + offset, bytes, size);
    g_byte_array_set_size(input, length);
}

void input_assign(GByteArray *input, GBytes *bytes)
{
    input_splice(input, 0, input->len, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

/* From 0 to count - 1. */
static size_t below(const Mutator *mutator, size_t count)
{
    return (uint64_t)g_rand_int(mutator->random) * count >> 32;
}

static bool one_in(const Mutator *mutator, size_t count)
{
    return below(mutator, count) == 0;
}

/* From 1 to most, with each power of two about as likely as the next. */
static size_t some(const Mutator *mutator, size_t most)
{
    size_t ceiling = (size_t)2 << below(mutator, g_bit_storage(most));

    return 1 + below(mutator, MIN(ceiling, most));
}

/* Large inputs are slow, so they are rare. */
static size_t growth(const Mutator *mutator)
{
    return some(mutator, one_in(mutator, 200) ? 1 << 17 : one_in(mutator, 8) ? 5000 : 300);
}

static size_t any_byte(const Mutator *mutator, const GByteArray *input)
{
    const GArray *hot = mutator->hot;

    if (hot && hot->len && one_in(mutator, 2)) {
        size_t offset = g_array_index(hot, uint32_t, below(mutator, hot->len));
        if (offset < input->len)
            return offset;
    }
    return below(mutator, input->len);
}

static size_t any_gap(const Mutator *mutator, const GByteArray *input)
{
    return one_in(mutator, 6) ? input->len : any_byte(mutator, input);
}

static bool in_word(uint8_t byte)
{
    return g_ascii_isalnum(byte) || byte == '_';
}

static bool in_number(uint8_t byte)
{
    return g_ascii_isdigit(byte);
}

static bool in_line(uint8_t byte)
{
    return byte != '\n';
}

static Span span_around(const uint8_t *bytes, size_t size, size_t offset, bool (*holds)(uint8_t))
{
    size_t start = offset, end = offset;

    while (start > 0 && holds(bytes[start - 1]))
        start--;
    while (end < size && holds(bytes[end]))
        end++;
    return (Span){start, end - start};
}

/* A line or a word with the byte that ends it, the rest of the input, or any bytes. */
static Span any_part(const Mutator *mutator, const uint8_t *bytes, size_t size)
{
    size_t offset = below(mutator, size);
    size_t kind = below(mutator, 6);

    if (kind == 0)
        return (Span){offset, size - offset};
    if (kind > 2)
        return (Span){offset, some(mutator, MIN(size - offset, 64))};

    Span span = span_around(bytes, size, offset, kind == 1 ? in_line : in_word);
    span.size += span.start + span.size < size;
    return span;
}

static Field any_field(const Mutator *mutator, const GByteArray *input)
{
    static const unsigned widths[] = {1, 1, 1, 2, 2, 4, 4, 8};
    Field field = {any_byte(mutator, input), widths[below(mutator, G_N_ELEMENTS(widths))],
                   one_in(mutator, 2)};

    while (field.width > input->len - field.offset)
        field.width /= 2;
    return field;
}

static uint64_t field_get(const GByteArray *input, Field field)
{
    uint64_t value = 0;

    for (unsigned i = 0; i < field.width; i++)
        value =
            value << 8 | input->data[field.offset + (field.big_endian ? i : field.width - 1 - i)];
    return value;
}

static void field_set(GByteArray *input, Field field, uint64_t value)
{
    for (unsigned i = 0; i < field.width; i++, value >>= 8)
        input->data[field.offset + (field.big_endian ? field.width - 1 - i : i)] = (uint8_t)value;
}

/* At or beside 0, a power of two, or the greatest value of that many bits. */
static uint64_t boundary(const Mutator *mutator, unsigned bits)
{
    size_t kind = below(mutator, 4);
    unsigned power = kind == 1 ? bits - 1 : below(mutator, kind == 2 ? bits : MIN(bits, 13));

    return (kind ? (uint64_t)1 << power : 0) + below(mutator, 3) - 1;
}

static void flip_bit(const Mutator *mutator, GByteArray *input)
{
    input->data[any_byte(mutator, input)] ^= 1U << below(mutator, 8);
}

static uint8_t any_value(const Mutator *mutator, const GByteArray *input)
{
    static const char marks[] = "\"'\\%$&;|<>()[]{},.:=/-+*# \t\r\n";

    if (one_in(mutator, 4) && input->len)
        return input->data[below(mutator, input->len)];
    return one_in(mutator, 4) ? (uint8_t)marks[below(mutator, sizeof marks)] : below(mutator, 256);
}

static void set_byte(const Mutator *mutator, GByteArray *input)
{
    uint8_t value = any_value(mutator, input);

    input->data[any_byte(mutator, input)] = value;
}

static void set_boundary(const Mutator *mutator, GByteArray *input)
{
    Field field = any_field(mutator, input);

    field_set(input, field, boundary(mutator, field.width * 8));
}

static void nudge(const Mutator *mutator, GByteArray *input)
{
    Field field = any_field(mutator, input);
    uint64_t step = some(mutator, 40);

    field_set(input, field, field_get(input, field) + (one_in(mutator, 2) ? step : -step));
}

static void set_number(const Mutator *mutator, GByteArray *input)
{
    size_t offset = any_byte(mutator, input);
    size_t digit = offset;
    char text[sizeof "-18446744073709551615"];

    while (digit < input->len && !in_number(input->data[digit]))
        digit++;

    Span old = span_around(input->data, input->len, digit < input->len ? digit : offset, in_number);
    uint64_t value =
        one_in(mutator, 2) ? some(mutator, 1100) - 1 : boundary(mutator, 8U << below(mutator, 4));
    int size = g_snprintf(text, sizeof text, "%s%" PRIu64, one_in(mutator, 5) ? "-" : "", value);
    input_splice(input, old.start, old.size, text, size);
}

static void remove_part(const Mutator *mutator, GByteArray *input)
{
    Span part = any_part(mutator, input->data, input->len);

    input_splice(input, part.start, part.size, NULL, 0);
}

static void cut_end(const Mutator *mutator, GByteArray *input)
{
    g_byte_array_set_size(input, input->len - some(mutator, input->len));
}

static void insert_repeats(GByteArray *input, size_t offset, const uint8_t *unit, size_t unit_size,
                           size_t size)
{
    g_autofree uint8_t *bytes = g_malloc(size);

    for (size_t i = 0; i < size; i++)
        bytes[i] = unit[i % unit_size];
    input_splice(input, offset, 0, bytes, size);
}

static void insert_bytes(const Mutator *mutator, GByteArray *input)
{
    uint8_t bytes[16];
    size_t size = one_in(mutator, 2) ? 1 : some(mutator, sizeof bytes);

    for (size_t i = 0; i < size; i++)
        bytes[i] = any_value(mutator, input);
    input_splice(input, any_gap(mutator, input), 0, bytes, size);
}

static void stretch(const Mutator *mutator, GByteArray *input)
{
    size_t offset = any_gap(mutator, input);
    uint8_t filler = offset && one_in(mutator, 2) ? input->data[offset - 1]
                     : one_in(mutator, 2)         ? 'A'
                                                  : any_value(mutator, input);

    insert_repeats(input, offset, &filler, 1, growth(mutator));
}

static void repeat_part(const Mutator *mutator, GByteArray *input)
{
    Span part = any_part(mutator, input->data, input->len);
    size_t times = one_in(mutator, 3) ? 1 : growth(mutator);

    times = MIN(times, 1 + (one_in(mutator, 16) ? mutator->limit : 4096) / part.size);
    insert_repeats(input, part.start, input->data + part.start, part.size, times * part.size);
}

static void put_part(const Mutator *mutator, GByteArray *input, const uint8_t *bytes, size_t size)
{
    Span part = any_part(mutator, bytes, size);
    g_autofree uint8_t *copy = g_memdup2(bytes + part.start, part.size);
    size_t offset = any_gap(mutator, input);

    if (copy[part.size - 1] == '\n')
        offset = span_around(input->data, input->len, offset, in_line).start;
    else if (one_in(mutator, 4))
        offset = MIN(part.start, input->len);
    input_splice(input, offset, one_in(mutator, 3) ? MIN(part.size, input->len - offset) : 0, copy,
                 part.size);
}

static void copy_part(const Mutator *mutator, GByteArray *input)
{
    put_part(mutator, input, input->data, input->len);
}

static void borrow_part(const Mutator *mutator, GByteArray *input)
{
    size_t size;
    const uint8_t *bytes = g_bytes_get_data(mutator->other, &size);

    if (size)
        put_part(mutator, input, bytes, size);
}

static void put_word(const Mutator *mutator, GByteArray *input)
{
    if (!mutator->words->len) {
        set_byte(mutator, input);
        return;
    }

    size_t size;
    const void *word =
        g_bytes_get_data(mutator->words->pdata[below(mutator, mutator->words->len)], &size);
    Span old = {any_gap(mutator, input), 0};
    size_t kind = below(mutator, 4);
    if (kind == 0)
        old.size = MIN(size, input->len - old.start);
    else if (kind > 1)
        old = span_around(input->data, input->len, old.start, in_word);
    input_splice(input, old.start, old.size, word, size);
}

/* Fields before offset whose value, taken as a length, reaches about that far. */
static void lengthen_enclosing(const Mutator *mutator, GByteArray *input, size_t before,
                               size_t offset, size_t added)
{
    for (int i = 0; i < FIELD_TRIES; i++) {
        Field field = any_field(mutator, input);
        uint64_t length = field_get(input, field);
        if (field.width > 1 && field.offset + field.width <= before && length <= input->len &&
            field.offset + length + MOST_HEADER_BYTES >= offset && length > before - field.offset) {
            field_set(input, field, length + added);
            before = field.offset;
        }
    }
}

/* Takes a field for a length, and grows it together with what it measures. */
static void lengthen(const Mutator *mutator, GByteArray *input)
{
    for (int i = 0; i < FIELD_TRIES; i++) {
        Field field = any_field(mutator, input);
        size_t body = field.offset + field.width;
        uint64_t length = field_get(input, field);
        if (length > input->len - body || (length == 0 && !one_in(mutator, 4)))
            continue;

        size_t added = field.width == 1 ? some(mutator, MAX(255 - length, 1)) : growth(mutator);
        size_t skipped = one_in(mutator, 2) ? 0 : below(mutator, MOST_HEADER_BYTES);
        size_t offset = MIN(body + length + skipped, input->len);
        size_t unit = one_in(mutator, 4) ? 2U << below(mutator, 3) : 1;
        field_set(input, field, length + added);
        if (one_in(mutator, 3))
            lengthen_enclosing(mutator, input, field.offset, offset, added * unit);
        insert_repeats(input, offset, (const uint8_t *)"A", 1, added * unit);
        return;
    }
}

void mutate(const Mutator *mutator, GByteArray *input)
{
    /* Each stands here as often as it is to be chosen. */
    static void (*const changes[])(const Mutator *, GByteArray *) = {
        flip_bit,     flip_bit, set_byte,    set_byte,    set_byte,    set_boundary, set_boundary,
        nudge,        nudge,    set_number,  remove_part, remove_part, cut_end,      insert_bytes,
        insert_bytes, stretch,  repeat_part, repeat_part, copy_part,   borrow_part,  borrow_part,
        put_word,     put_word, lengthen,    lengthen,
    };

    for (size_t count = one_in(mutator, 3) ? 1 : some(mutator, 8); count > 0; count--) {
        if (input->len)
            changes[below(mutator, G_N_ELEMENTS(changes))](mutator, input);
        else
            insert_bytes(mutator, input);
        g_byte_array_set_size(input, MIN(input->len, mutator->limit));
    }
}
