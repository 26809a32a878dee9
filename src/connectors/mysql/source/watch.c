/* Surveys the tables after a statement has altered one, for each barrier, and now and then. */
#include "connectors/mysql/source/state.h"

#define SURVEY_INTERVAL (30 * SECOND)

bool my_watch_conclude(Source *self, Error *err)
{
    MyWatch *watch = &self->watch;
    const Catalog *catalog = my_logged_tables(self);
    bool ok = log_begin(self->log, &(Transaction){.commit_time = clock_now()}, err);
    for (size_t i = 0; ok && i < watch->survey.changes.count; i++) {
        MyRedefinition change = watch->survey.changes.items[i];
        /* The binlog may have described it since. */
        if (my_find_table(catalog, change.next->schema, change.next->name) != change.previous)
            continue;
        change.next->id = change.previous ? change.previous->id : catalog_next_id(catalog);
        ok = log_table(self->log, change.next, err);
    }
    announce_findings(&watch->announcer, self->who, &watch->survey.findings);
    my_survey_free(&watch->last);
    watch->last = watch->survey;
    watch->survey = (MySurvey){0};
    watch->step = WATCH_IDLE;
    watch->passed = watch->in_hand;
    watch->settled = self->alterations;
    watch->due = clock_steady() + SURVEY_INTERVAL;
    return ok && log_commit(self->log, my_stored_position(self), err);
}

static bool take_bound(Source *self, Error *err)
{
    return self->options.settings->refresh_only ||
           my_binlog_end(&self->catalog, &self->server, &self->watch.bound, err);
}

static bool read_catalog(Source *self, Error *err)
{
    MyWatch *watch = &self->watch;
    watch->step = WATCH_AFTER;
    watch->alterations = self->alterations;
    my_survey_free(&watch->survey);
    return my_survey(&self->catalog, self->collations, &self->options, log_writer_state(self->log),
                     &watch->survey, err) &&
           (!watch->survey.changes.count || take_bound(self, err));
}

/* An XA COMMIT can be in the binlog before the change log's start, and yet be seen only after the loads. */
static bool notice_unlogged_xa(Source *self, Error *err)
{
    XaIds *unknown = &self->position.unknown_xa;
    return !xa_ids_keep(unknown, &self->watch.prepared) ||
           (log_begin(self->log, &(Transaction){.commit_time = clock_now()}, err) &&
            my_doubt_all_tables(self, err) && log_commit(self->log, my_stored_position(self), err));
}

bool my_watch_tables(Source *self, Error *err)
{
    MyWatch *watch = &self->watch;
    if (watch->step == WATCH_IDLE) {
        if (watch->asked == watch->passed && clock_steady() < watch->due)
            return true;
        watch->step = WATCH_BEFORE;
        watch->in_hand = watch->asked;
        if ((self->position.unknown_xa.count && !xa_list_prepared(&self->catalog, &watch->prepared, err)) ||
            !take_bound(self, err))
            return false;
    }
    while (my_has_reached(self, watch->bound)) {
        if (watch->step == WATCH_AFTER && watch->alterations == self->alterations)
            return my_watch_conclude(self, err);
        if (!notice_unlogged_xa(self, err) || !read_catalog(self, err))
            return false;
    }
    return true;
}

void my_watch_free(MyWatch *watch)
{
    my_survey_free(&watch->survey);
    my_survey_free(&watch->last);
    ARRAY_FREE(watch->prepared);
    announcer_free(&watch->announcer);
}
