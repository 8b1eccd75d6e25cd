#include "record/stacks.h"

#include <string.h>

enum {
    MOST_FRAMES = 1 << 20, /* of all threads; deeper calls are counted, and not shown */
    MOST_THREADS = 1 << 16,
    MOST_FRAMES_SEARCHED = 4096,
    MOST_LANDINGS = 1 << 20,
    MOST_STUB_INSTRUCTIONS = 3,
};

typedef struct {
    Function function;
    uint64_t return_address;
    uint64_t serial;
    EntryKind entry;
    bool has_returned; /* a handler, which only sigreturn leaves */
} Frame;

typedef struct {
    uint64_t id;
    GArray *frames;
    uint64_t unshown;
    uint64_t time;
    Step previous;
    bool has_previous;
    bool top_is_untold; /* it may turn out to be a stub */
    uint64_t untold_time;
} Thread;

/* The frame that last got a return at some address. longjmp comes back to just such a place. */
typedef struct {
    uint64_t serial;
    guint depth;
} Landing;

struct Stacks {
    Code *code;
    Modules *modules;
    GArray *listeners;
    GPtrArray *threads;
    GHashTable *threads_by_id;
    Thread *current;
    GHashTable *landings;
    uint64_t serial;
    unsigned frame_count;
};

static void free_thread(void *thread)
{
    g_array_unref(((Thread *)thread)->frames);
    g_free(thread);
}

Stacks *stacks_new(const Decoder *decoder)
{
    Stacks *stacks = g_new(Stacks, 1);

    *stacks = (Stacks){
        .code = decoder_code(decoder),
        .modules = decoder_modules(decoder),
        .listeners = g_array_new(false, false, sizeof(CallListener)),
        .threads = g_ptr_array_new_with_free_func(free_thread),
        .threads_by_id = g_hash_table_new(g_int64_hash, g_int64_equal),
        .landings = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    return stacks;
}

void stacks_free(Stacks *stacks)
{
    g_hash_table_unref(stacks->landings);
    g_hash_table_unref(stacks->threads_by_id);
    g_ptr_array_unref(stacks->threads);
    g_array_unref(stacks->listeners);
    g_free(stacks);
}

void stacks_listen(Stacks *stacks, CallListener listener)
{
    g_array_append_val(stacks->listeners, listener);
}

static Frame *frame_at(const Thread *thread, guint depth)
{
    return &g_array_index(thread->frames, Frame, depth);
}

static Frame *top_of(const Thread *thread)
{
    return thread->frames->len ? frame_at(thread, thread->frames->len - 1) : NULL;
}

static void tell(const Stacks *self, const Thread *thread, bool entering, uint64_t time)
{
    const Frame *top = top_of(thread);
    CallEvent event = {top->function, top->entry, thread->id, thread->frames->len - 1, time};

    for (guint i = 0; i < self->listeners->len; i++) {
        const CallListener *listener = &g_array_index(self->listeners, CallListener, i);
        if (entering)
            listener->enter(&event, listener->data);
        else if (listener->leave)
            listener->leave(&event, listener->data);
    }
}

static void tell_top(const Stacks *self, Thread *thread)
{
    if (thread->top_is_untold)
        tell(self, thread, true, thread->untold_time);
    thread->top_is_untold = false;
}

static void push(Stacks *self, Thread *thread, Function function, EntryKind entry, uint64_t back)
{
    if (self->frame_count == MOST_FRAMES) {
        thread->unshown += entry == ENTRY_CALL;
        return;
    }

    Frame frame = {function, back, ++self->serial, entry, false};
    tell_top(self, thread);
    g_array_append_val(thread->frames, frame);
    self->frame_count++;
    thread->top_is_untold = true;
    thread->untold_time = thread->time;
}

static void unwind(Stacks *self, Thread *thread, guint frames_left)
{
    tell_top(self, thread);
    while (thread->frames->len > frames_left) {
        tell(self, thread, false, thread->time);
        g_array_set_size(thread->frames, thread->frames->len - 1);
        self->frame_count--;
    }
}

static uint64_t address_after(const Stacks *self, const Step *step)
{
    return step->instructions ? step->last + code_inspect(self->code, step->last).size
                              : step->address;
}

static guint search_floor(const Thread *thread)
{
    return MAX(thread->frames->len, MOST_FRAMES_SEARCHED) - MOST_FRAMES_SEARCHED;
}

static void note_landing(Stacks *self, const Thread *thread, uint64_t address)
{
    Landing *landing = g_hash_table_lookup(self->landings, GSIZE_TO_POINTER(address));

    if (!landing && g_hash_table_size(self->landings) < MOST_LANDINGS) {
        landing = g_new(Landing, 1);
        g_hash_table_insert(self->landings, GSIZE_TO_POINTER(address), landing);
    }
    if (landing && top_of(thread))
        *landing = (Landing){top_of(thread)->serial, thread->frames->len - 1};
    else if (landing)
        *landing = (Landing){0};
}

/* For a jump or a return into the middle of an outer call. Returns whether it was one. */
static bool land(Stacks *self, Thread *thread, uint64_t address, const Function *function)
{
    const Landing *landing = g_hash_table_lookup(self->landings, GSIZE_TO_POINTER(address));

    if (landing && landing->depth < thread->frames->len &&
        frame_at(thread, landing->depth)->serial == landing->serial) {
        unwind(self, thread, landing->depth + 1);
        return true;
    }
    for (guint depth = thread->frames->len; function->name && depth-- > search_floor(thread);) {
        if (frame_at(thread, depth)->function.start == function->start) {
            unwind(self, thread, depth + 1);
            return true;
        }
    }
    return false;
}

static void take_call(Stacks *self, Thread *thread, uint64_t address)
{
    Function function = modules_function(self->modules, address);
    uint64_t back = address_after(self, &thread->previous);

    /* A call of the very next instruction only fetches its address. */
    if (back != address || (function.name && function.start == address))
        push(self, thread, function, ENTRY_CALL, back);
}

static void take_return(Stacks *self, Thread *thread, uint64_t address)
{
    guint depth = thread->frames->len;

    if (thread->unshown) {
        thread->unshown--;
        return;
    }
    while (depth > 0 && frame_at(thread, depth - 1)->entry == ENTRY_TAIL_CALL)
        depth--;
    if (depth > 0 && frame_at(thread, depth - 1)->entry == ENTRY_SIGNAL) {
        unwind(self, thread, depth);
        top_of(thread)->has_returned = true;
        return;
    }
    for (guint each = depth; each-- > search_floor(thread);) {
        const Frame *frame = frame_at(thread, each);
        if (frame->entry == ENTRY_CALL && frame->return_address == address) {
            unwind(self, thread, each);
            note_landing(self, thread, address);
            return;
        }
    }

    Function function = modules_function(self->modules, address);
    if (!land(self, thread, address, &function))
        unwind(self, thread, depth ? depth - 1 : 0);
}

static bool is_stub(const Stacks *self, const Thread *thread)
{
    const Step *step = &thread->previous;

    return step->instructions <= MOST_STUB_INSTRUCTIONS &&
           code_inspect(self->code, step->last).indirect;
}

static void take_jump(Stacks *self, Thread *thread, uint64_t address)
{
    Frame *top = top_of(thread);
    uint64_t from = thread->previous.last;
    Function function = modules_function(self->modules, address);
    if (!top || thread->unshown || top->has_returned)
        return;

    /* A call through the PLT is shown as one of the function, by the name that was imported. */
    if (thread->top_is_untold && !top->function.name && is_stub(self, thread)) {
        const char *import = modules_import(self->modules, from);
        top->function = function;
        top->function.name = import ? import : function.name;
        return;
    }

    bool is_entry = function.name && function.start == address && !strstr(function.name, ".cold");
    const char *import =
        !is_entry && is_stub(self, thread) ? modules_import(self->modules, from) : NULL;
    if (import)
        function.name = import;
    if (!is_entry && !import) {
        if (code_inspect(self->code, from).indirect)
            land(self, thread, address, &function);
    } else if (g_strcmp0(top->function.name, function.name) != 0) {
        /* Two functions that jump to each other must not make the stack grow. */
        if (top->entry == ENTRY_TAIL_CALL)
            unwind(self, thread, thread->frames->len - 1);
        push(self, thread, function, ENTRY_TAIL_CALL, 0);
    }
}

static void take_resumption(Stacks *self, Thread *thread, uint64_t address)
{
    const Step *previous = &thread->previous;
    const Frame *top = top_of(thread);

    /* A system call that is made again resumes at its own address. */
    if (!thread->has_previous || address == address_after(self, previous) ||
        address == previous->last)
        return;
    if (top && top->has_returned) {
        uint64_t expected = top->return_address;
        unwind(self, thread, thread->frames->len - 1);
        /* Unless it is the start of a function, which the next signal has led to. */
        Function function = modules_function(self->modules, address);
        if (address == expected || !function.name || function.start != address)
            return;
    }
    push(self, thread, modules_function(self->modules, address), ENTRY_SIGNAL,
         address_after(self, previous));
}

static Thread *find_thread(Stacks *self, uint64_t id)
{
    if (self->current && self->current->id == id)
        return self->current;

    Thread *thread = g_hash_table_lookup(self->threads_by_id, &id);
    if (!thread && self->threads->len < MOST_THREADS) {
        thread = g_new(Thread, 1);
        *thread = (Thread){id, .frames = g_array_new(false, false, sizeof(Frame))};
        g_ptr_array_add(self->threads, thread);
        g_hash_table_insert(self->threads_by_id, &thread->id, thread);
    }
    return self->current = thread;
}

static void take_arrival(Stacks *self, Thread *thread, const Step *step)
{
    switch (step->arrival) {
    case ARRIVAL_CALL:
        take_call(self, thread, step->address);
        break;
    case ARRIVAL_RETURN:
        take_return(self, thread, step->address);
        break;
    case ARRIVAL_JUMP:
        take_jump(self, thread, step->address);
        break;
    case ARRIVAL_RESUMED:
        take_resumption(self, thread, step->address);
        break;
    case ARRIVAL_ASTRAY:
        push(self, thread, (Function){.start = step->address}, ENTRY_ASTRAY, 0);
        break;
    default:
        break;
    }
}

void stacks_take(Stacks *stacks, const Step *step)
{
    Thread *thread = find_thread(stacks, step->thread);
    if (!thread)
        return;

    if (step->arrival != ARRIVAL_JUMP)
        tell_top(stacks, thread);
    take_arrival(stacks, thread, step);
    if (!thread->frames->len)
        push(stacks, thread, modules_function(stacks->modules, step->address), ENTRY_FIRST, 0);
    if (step->instructions > MOST_STUB_INSTRUCTIONS)
        tell_top(stacks, thread);
    thread->time += step->instructions;
    thread->previous = *step;
    thread->has_previous = true;
}

void stacks_finish(Stacks *stacks)
{
    for (guint i = 0; i < stacks->threads->len; i++)
        unwind(stacks, stacks->threads->pdata[i], 0);
}
