/* The run's events arrive in the main thread. The dialogues take place in another, which starts
 * with the first question and so has the main thread's signals blocked. */
#include "cli/asker.h"

#include <string.h>
#include <sys/eventfd.h>

#include "cli/always.h"
#include "cli/cli.h"
#include "cli/dialogue.h"
#include "report/error.h"
#include "sandbox/descriptor.h"
#include "sandbox/spec.h"

typedef enum { HOLD_UNASKED, HOLD_AWAITED, HOLD_GRANTED, HOLD_REFUSED } Hold;

struct Asker {
    const Asking *asking;
    WeirEventHandler *next_handler;
    void *next_data;
    WeirRun *run;
    GThread *thread;

    /* The asking thread's own. */
    Terminal terminal;
    GBytes *policy_bytes;
    char *last_excuse;
    bool pinentry_is_broken;

    GMutex lock; /* for all that follows */
    GCond changed;
    Inquiry waiting; /* its id is 0 if none is */
    uint32_t active; /* the id of the question that is being put, or 0 */
    Hold hold;
    bool dismissed; /* the active question needs no answer from the user any more */
    int dismissal;  /* readable while that is so */
    bool finished;
    Pinentry *pinentry;
};

/* The asking thread */

static bool is_dismissed(Asker *self)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);

    return self->dismissed;
}

/* A build may have a thousand questions, and needs the reason once. */
static void give_up(Asker *self, WeirQuestion *question, const char *excuse)
{
    if (is_dismissed(self))
        return;
    question->answer = WEIR_ANSWER_NOBODY;
    if (g_strcmp0(excuse, self->last_excuse) != 0)
        cli_say("nobody to ask, so the answer is deny: %s", excuse);
    g_free(self->last_excuse);
    self->last_excuse = g_strdup(excuse);
}

static bool hold_tree(Asker *self)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);

    if (self->dismissed)
        return false;
    self->hold = HOLD_AWAITED;
    g_clear_pointer(&locker, g_mutex_locker_free);
    weir_run_hold(self->run, self->active);

    locker = g_mutex_locker_new(&self->lock);
    while (self->hold == HOLD_AWAITED && !self->dismissed)
        g_cond_wait(&self->changed, &self->lock);
    return self->hold == HOLD_GRANTED && !self->dismissed;
}

static bool take_terminal(Asker *self, WeirQuestion *question)
{
    if (self->terminal.fd < 0)
        give_up(self, question, "there is no terminal (--pinentry can name a graphical program)");
    else if (!hold_tree(self))
        give_up(self, question,
                "a debugger has a part of the command, which so cannot be kept off the terminal");
    else if (!terminal_borrow(&self->terminal))
        give_up(self, question, "the terminal has gone, or belongs to another job");
    else
        return true;
    return false;
}

static void replace_pinentry(Asker *self, Pinentry *pinentry)
{
    g_mutex_lock(&self->lock);
    Pinentry *old = self->pinentry;
    self->pinentry = pinentry;
    g_mutex_unlock(&self->lock);
    if (old)
        pinentry_close(old);
}

static void lose_pinentry(Asker *self, WeirQuestion *question, const WeirError *error)
{
    self->pinentry_is_broken = !is_dismissed(self);
    give_up(self, question, error->message);
    replace_pinentry(self, NULL);
}

static bool start_pinentry(Asker *self, WeirQuestion *question)
{
    const char *title = self->asking->as_gravelbox ? "GravelBox" : "weir";
    g_autoptr(WeirError) error = NULL;

    if (self->pinentry_is_broken) {
        question->answer = WEIR_ANSWER_NOBODY;
        return false;
    }
    if (!self->pinentry)
        replace_pinentry(self, pinentry_open(self->asking->pinentry, title, &error));
    if (error)
        lose_pinentry(self, question, error);
    return self->pinentry && !is_dismissed(self);
}

static void ask(Asker *self, Inquiry *inquiry)
{
    WeirQuestion *question = &inquiry->question;
    bool by_pinentry = self->asking->pinentry != NULL;
    if (by_pinentry && !start_pinentry(self, question))
        return;

    bool on_terminal =
        !by_pinentry || (self->terminal.fd >= 0 && pinentry_uses_terminal(self->pinentry));
    if (on_terminal && !take_terminal(self, question))
        return;

    g_autoptr(WeirError) error = NULL;
    if (!by_pinentry)
        dialogue_on_terminal(self->asking, &self->terminal, self->dismissal, inquiry);
    else if (!dialogue_by_pinentry(self->asking, self->pinentry, inquiry, &error))
        lose_pinentry(self, question, error);
    if (question->answer == WEIR_ANSWER_ALLOW_ALWAYS && !is_dismissed(self) &&
        !always_keep(self->asking, &self->policy_bytes, question))
        question->answer = WEIR_ANSWER_ALLOW_FOR_RUN;
    if (on_terminal)
        terminal_give_back(&self->terminal);
}

static bool await_question(Asker *self, Inquiry *inquiry)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    eventfd_t count = 0;

    while (!self->waiting.question.id && !self->finished)
        g_cond_wait(&self->changed, &self->lock);
    *inquiry = self->waiting;
    self->waiting.question.id = 0;
    self->active = inquiry->question.id;
    self->hold = HOLD_UNASKED;
    self->dismissed = false;
    eventfd_read(self->dismissal, &count);
    return !self->finished;
}

/* Whether it was dismissed first. */
static bool close_question(Asker *self)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);

    self->active = 0;
    return self->dismissed;
}

static void *serve(void *data)
{
    Asker *self = data;
    Inquiry inquiry;

    while (await_question(self, &inquiry)) {
        WeirQuestion *question = &inquiry.question;
        ask(self, &inquiry);
        if (close_question(self)) {
            question->answer = WEIR_ANSWER_DENY_ONCE;
            replace_pinentry(self, NULL);
        }

        bool lasts = question->answer >= WEIR_ANSWER_ALLOW_FOR_RUN ||
                     question->answer == WEIR_ANSWER_DENY_FOR_RUN;
        weir_run_answer(self->run, question->id, question->answer, lasts && question->whole_folder);
    }
    replace_pinentry(self, NULL);
    return NULL;
}

/* The main thread. These two need the lock. */

static void dismiss(Asker *self)
{
    if (!self->active)
        return;
    self->dismissed = true;
    eventfd_write(self->dismissal, 1);
    if (self->pinentry)
        pinentry_abort(self->pinentry);
}

static void wake(Asker *self)
{
    if (!self->thread && self->run && self->waiting.question.id)
        self->thread = g_thread_new("asker", serve, self);
    g_cond_signal(&self->changed);
}

static Inquiry inquiry_of(const WeirEvent *event)
{
    const WeirProcess *process = event->process;

    return (Inquiry){
        .question = *event->question,
        .program = process && process->path ? process->path : "a program",
        .script = process ? process->script : NULL,
        .pid = process ? process->pid : 0,
    };
}

static void take_event(const WeirEvent *event, void *data)
{
    Asker *self = data;

    if (self->next_handler)
        self->next_handler(event, self->next_data);
    if (!event->question)
        return;

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    uint32_t id = event->question->id;
    if (event->kind == WEIR_EVENT_QUESTION)
        self->waiting = inquiry_of(event);
    else if (event->kind == WEIR_EVENT_ANSWER && id == self->waiting.question.id)
        self->waiting.question.id = 0;
    else if (event->kind == WEIR_EVENT_ANSWER && id == self->active)
        dismiss(self);
    else if (id == self->active)
        self->hold = event->kind == WEIR_EVENT_HELD ? HOLD_GRANTED : HOLD_REFUSED;
    wake(self);
}

char *asker_pin_program(const char *name, WeirPolicy *policy)
{
    char *path =
        strchr(name, '/') ? g_canonicalize_filename(name, NULL) : g_find_program_in_path(name);

    if (!path)
        path = g_build_filename("/usr/bin", name, NULL);
    weir_policy_protect(policy, path);
    return path;
}

Asker *asker_new(const Asking *asking, WeirSpec *spec)
{
    Asker *self = g_new0(Asker, 1);

    self->asking = asking;
    self->next_handler = spec->handler;
    self->next_data = spec->handler_data;
    self->policy_bytes = asking->policy_bytes ? g_bytes_ref(asking->policy_bytes) : NULL;
    self->dismissal = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    /* Now, since the command could make the terminal exclusive. */
    terminal_open(&self->terminal);
    g_mutex_init(&self->lock);
    g_cond_init(&self->changed);
    weir_spec_set_asking(spec, true);
    weir_spec_on_event(spec, take_event, self);
    return self;
}

void asker_begin(Asker *self, WeirRun *run)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);

    self->run = run;
    wake(self);
}

void asker_interrupt(Asker *self)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);

    if (self->hold != HOLD_UNASKED)
        dismiss(self);
    wake(self);
}

void asker_free(Asker *self)
{
    g_mutex_lock(&self->lock);
    self->finished = true;
    dismiss(self);
    g_cond_signal(&self->changed);
    g_mutex_unlock(&self->lock);
    if (self->thread)
        g_thread_join(self->thread);

    close_fd(&self->terminal.fd);
    close_fd(&self->dismissal);
    g_bytes_unref(self->policy_bytes);
    g_free(self->last_excuse);
    g_mutex_clear(&self->lock);
    g_cond_clear(&self->changed);
    g_free(self);
}
