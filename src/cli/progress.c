#include "cli/progress.h"

#include "base/units.h"

#include <inttypes.h>
#include <sys/param.h>

enum { BAR_WIDTH = 20 };

/* The total is an estimate, so a load that still runs never shows as done. */
#define ALMOST_DONE 0.99

static void add_time_left(const Progress *progress, const LoadProgress *load, Micros now, Buffer *line)
{
    uint64_t loaded = load->rows_done - progress->first_rows;
    if (loaded == 0 || now - progress->since < SECOND || load->rows_total <= load->rows_done)
        return;
    double left =
        (double)(now - progress->since) * (double)(load->rows_total - load->rows_done) / (double)loaded;
    buffer_format(line, ", %s left", duration_text((Micros)MIN(MAX(left, SECOND), 1000 * HOUR)).text);
}

void progress_line(Progress *progress, const LoadProgress *load, Micros now, size_t width, Buffer *line)
{
    line->size = 0;
    if (load->tables_total == 0) {
        *progress = (Progress){0};
        return;
    }
    if (!progress->since || load->rows_done < progress->first_rows)
        *progress = (Progress){now, load->rows_done};
    double share = load->rows_total ? (double)load->rows_done / (double)load->rows_total
                                    : (double)load->tables_done / (double)load->tables_total;
    share = MIN(share, ALMOST_DONE);
    buffer_add_byte(line, '[');
    for (int i = 0; i < BAR_WIDTH; i++)
        buffer_add_byte(line, i < (int)(share * BAR_WIDTH) ? '#' : '.');
    buffer_format(line, "] %2d%% %" PRIu64 " rows", (int)(share * 100), load->rows_done);
    add_time_left(progress, load, now, line);
    buffer_format(line, ", table %" PRIu64 "/%" PRIu64 " ", MIN(load->tables_done + 1, load->tables_total),
                  load->tables_total);
    for (const char *at = load->table; *at; at++)
        buffer_add_byte(line, (unsigned char)*at < ' ' ? ' ' : *at);
    /* A line that wraps cannot be erased. No character is wider than its bytes. */
    if (line->size > width)
        for (line->size = width; line->size > 0 && (line->data[line->size] & 0xc0) == 0x80;)
            line->size--;
}
