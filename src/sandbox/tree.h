/* The live processes of a run: who started whom, what each runs, and which are waited for. */
#pragma once

#include "sandbox/recorder.h"
#include "sandbox/spec.h"

typedef struct Tree {
    const WeirSpec *spec;
    const Recorder *recorder;
    gint64 started;
    GHashTable *tasks;  /* by thread id */
    GHashTable *by_pid; /* of Process */
    GQueue processes;   /* in order of creation */
    unsigned awaited;   /* how many of them are not spared */
    uint32_t last_id;
    int untraced_ends;   /* an epoll descriptor: readable when tree_end_untraced has work */
    bool paths_remapped; /* some process has changed its root or its mounts */
    bool has_untraced;   /* children may have been born unannounced */
    bool killing;
    unsigned unreported_survivors;
    GHashTable *pids_ever;

    Process *root; /* NULL once it has ended */
    bool root_executed;
    WeirExit root_exit;
    gint64 root_signalled_at[NSIG];
} Tree;

void tree_init(Tree *tree, const WeirSpec *spec, const Recorder *recorder);

double tree_elapsed_ms(const Tree *tree);

Task *tree_find_task(const Tree *tree, pid_t tid);
Process *tree_find_process(const Tree *tree, pid_t pid);

void tree_add_root(Tree *tree, pid_t pid);

/* For a traced task whose creator is known. */
void tree_add_child(Tree *tree, const Task *creator, pid_t tid);

/* For a task that turned up unannounced, traced or not. NULL if it has gone. */
Task *tree_adopt(Tree *tree, pid_t tid);

/* Adopts the supervisor's own children that it has not met: orphans that made no trapped call. */
void tree_adopt_orphans(Tree *tree);

/* The same for the children of every task. */
void tree_adopt_strays(Tree *tree);

/* Notes that weir no longer traces the task. */
void tree_untrace(Tree *tree, Task *task);

/* The task has executed a program, and taken its leader's thread id if that was not its own. */
void tree_note_exec(Tree *tree, Task *task);

/* An untraced task has no exec stop, so each of its calls checks whether the last exec worked. */
Task *tree_catch_up(Tree *tree, Task *task);

/* Releases a reference taken with g_rc_box_acquire. */
void tree_release_task(Task *task);

void tree_end_task(Tree *tree, Task *task);
void tree_end_process(Tree *tree, Process *process, WeirExit exit);
void tree_end_untraced(Tree *tree);

/* Applies the rules to processes that never executed anything: daemons that the command forked. */
void tree_spare_daemons(Tree *tree);

/* Kills every process that is not spared, and any that appears later. */
void tree_kill(Tree *tree);

/* The spared too. The kernel would, as the supervisor exits, but only after their calls had begun
 * to fail. */
void tree_kill_all(const Tree *tree);
