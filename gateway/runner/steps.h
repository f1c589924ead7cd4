/* An application's steps: `runner --steps FOLDER` is the command of a job that a template made.
 * It adds two files to the attempt's folder:
 *
 * steps    Record by the gateway. `input`..., `output`...: paths that must be there before the
 *          first step, and be written by the last. `count`, and for each step N from 0: `N.name`,
 *          `N.arg`..., `N.folder`, `N.stdin`, `N.fail_on`... and `N.require`.... The last two
 *          hold a file (empty for the step's own output), and are each followed by a `text` and
 *          by `is_pattern`, 0 or 1.
 * verdict  One line: why the steps failed. */
#pragma once

#define STEPS_OPTION "--steps"
#define SPOOL_STEPS "steps"
#define SPOOL_VERDICT "verdict"

#define SIGN_FAIL_ON "fail_on"
#define SIGN_REQUIRE "require"

/* Returns the job's exit status, or dies of the signal that ended a step. */
int steps_main(const char *folder);

struct run;

/* Makes the verdict, if there is one, the message of a run that has ended. */
void steps_take_verdict(struct run *run);
