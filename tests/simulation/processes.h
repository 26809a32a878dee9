/* The processes of a schedule. Each does one piece of work in a turn, and starts again after it has ended. */
#pragma once

#include "machine.h"
#include "script.h"

/* Takes the script into the change log, confirms positions and runs retention. */
extern Process capturing;
/* Goes straight for the end from now on, and says whether that is acknowledged. */
bool capturing_complete(void);

/* Follows the log without a hold, as `relog read` does. */
extern Process watching;
/* Runs fsck, and reads all that the log keeps. It must be recovered. */
extern Process inspecting;

/* Delivers the log to the file target. */
extern Process delivering;
/* Goes straight for the end from now on, and says whether it has finished the last batch. */
bool delivering_complete(void);
/* On a disk without faults: the subscription leaves no trace, even if the power fails then. */
extern Process dropping;

/* The user's job, which checks finished files and moves them away. */
extern Process collecting;
/* Before a schedule. */
void collecting_reset(void);
/* Every change is in a finished batch, and no file is in none. */
void collecting_check_complete(void);
/* Returns the files that it took without their manifest, and says whether there were any. */
bool collecting_put_back(void);

typedef struct {
    bool is_winding_down;       /* processes do only what brings the end nearer */
    Node *flipped;              /* the file that has a flipped bit, or NULL */
    bool drops;                 /* the subscription is dropped in the end, rather than finished */
    const char *target_options; /* NULL lets the dice choose them at each start */
} Stage;

extern Stage stage;

/* A flipped bit beyond the sealed head looks like an unfinished tail. Recovery cuts it off, the source sends
 * that again under new tokens, and whoever has seen the old ones must be refused. */
bool flip_was_cut_off(void);

/* Ends the process in turn. An error without a cause is a violation, and so is one that takes a passing fault
 * for lost or damaged data. */
void process_fail(const Error *err);
