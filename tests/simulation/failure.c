/* Judges the errors that the product reports. */
#include "processes.h"

Stage stage;

bool flip_was_cut_off(void)
{
    return stage.flipped && stage.flipped->contents.flip_was_cut_off;
}

static bool claims_loss(const Error *err)
{
    return err->kind == ERROR_GAP || strstr(err->message, "damaged") ||
           strstr(err->message, "is past its changes");
}

/* A bit that is put right must leave nothing else wrong. */
static void note_reported_flip(void)
{
    machine.tally.reported_flips = 1;
    if (stage.is_winding_down || dice_percent(&machine.dice, 50)) {
        machine_trace("the flipped bit is put right");
        stage.flipped->contents.flipped_mask = 0;
    }
}

static void judge(const Error *err)
{
    const Process *process = machine.process;
    machine_trace("error: %s", err->message);
    bool awaits_recovery = err->kind == ERROR_TRANSIENT && strstr(err->message, "not yet confirmed");
    /* Capture's next start checks that nothing acknowledged went with it. */
    if (flip_was_cut_off() && err->kind == ERROR_GAP && strstr(err->message, "is beyond the end"))
        return;
    if (process->met_flip && (claims_loss(err) || awaits_recovery))
        note_reported_flip();
    else if (process->met_fault && claims_loss(err))
        machine_note_violation("a passing fault is taken for a loss: %s", err->message);
    else if (!process->met_fault && !awaits_recovery)
        machine_note_violation("an error without a fault: %s", err->message);
}

void process_fail(const Error *err)
{
    if (machine_is_running())
        judge(err);
    machine_end_process(machine.process);
}
