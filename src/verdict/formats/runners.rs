//! What task runners say themselves: the command that they run, and their last word on it.

use super::Role::*;
use super::*;

#[rustfmt::skip]
pub(super) const TOOLS: &[Tool] = &[
    Tool(&["make", "gmake", "cmake", "ninja"], &[
        Row(GivesUp, "make", r"^g?make(\[\d+\])?: \*\*\* (\[.*\] Error \d+|Waiting)"),
        Row(Refuses, "*** ", r"^(g?make(\[\d+\])?|\S*[Mm]akefile:\d+): \*\*\* "),
        Row(Empty(Doubt::UpToDate), "make: ", r"^g?make: (Nothing to be done for|.* is up to date\.$)"),
        Row(GivesUp, "ninja: ", r"^ninja: build stopped: "),
        Row(Refuses, "ninja: ", r"^ninja: error: "),
    ]),
    Tool(&["npm"], &[
        Row(GivesUp, "npm ", r"^npm (ERR!|error) (code ELIFECYCLE|errno|Lifecycle|Exit status|Failed at|This is|A complete|path|workspace|location|command|Test failed|\s)"),
        Row(Refuses, "npm ", r"^npm (ERR!|error) "),
    ]),
    Tool(&["pnpm"], &[
        Row(GivesUp, "ELIFECYCLE", r"^[\s\[]*ELIFECYCLE[\s\]]"),
        Row(GivesUp, "ERR_PNPM_", r"^[\s\[]*ERR_PNPM_RECURSIVE_(RUN_FIRST_FAIL|FAIL|EXEC_FIRST_FAIL.* Command failed)"),
        Row(Refuses, "ERR_PNPM_", r"^[\s\[]*ERR_PNPM_"),
        Row(Trailer, "/", r"^/[^ :]+:$"),
        Row(GivesUp, "Exit status ", r"^Exit status [1-9]\d*$"),
        Row(GivesUp, "Failed", r"^(Failed|└─ Failed in .*)$"),
        Row(NO_MATCH, "No projects ", r"^No projects (matched the filters|found in)"),
        Row(NO_TASK, "None of the ", r"^None of the (selected )?packages has a "),
    ]),
    Tool(&["yarn"], &[
        Row(GivesUp, "error Command", r"^error Command failed"),
        Row(Refuses, "error Command", r#"^error Command ".*" not found"#),
        Row(Refuses, "Usage Error: ", r"^Usage Error: Couldn't find a script"),
        Row(GivesUp, "info Visit ", r"^info Visit https://yarnpkg\.com/\S+/cli/"),
        Row(Succeeds, "Done in ", r"^(✨ +)?Done in [\d.]+s\.$"),
    ]),
    Tool(&["bun"], &[
        Row(GivesUp, "xited with code ", r#"^(error: (script )?".*" e|E)xited with code [1-9]"#),
        Row(Refuses, "error: Script not", r"^error: Script not found"),
        Row(NO_MATCH, "No packages matched", r"^(error: )?No packages matched the filter"),
    ]),
    Tool(&["turbo"], &[
        Row(GivesUp, "run failed", r"^\s*ERROR\s+run failed"),
        Row(GivesUp, " exited (", r"command \(.*\) .* exited \([1-9]\d*\)$"),
        Row(GivesUp, "Failed: ", r"^ *Failed: +\S+#\S+"),
        Row(NO_TASK, " 0 total", r"^ *Tasks: +0 successful, 0 total$"),
        Row(Succeeds, " successful, ", r"^ *Tasks: +(?<total>\d+) successful, (?<of>\d+) total$"),
    ]),
    Tool(&["nx", "lerna"], &[
        Row(GivesUp, " target", r"^[ >]*(NX|Lerna \(powered by Nx\)) +Running targets? .* failed$"),
        Row(GivesUp, " targets failed", r"^ +✖ +\d+/\d+ targets failed"),
        Row(GivesUp, "Failed tasks:", r"^ *Failed tasks:$"),
        Row(Succeeds, "Successfully ran", r"^[ >]*(NX|Lerna \(powered by Nx\)) +Successfully ran targets? "),
        Row(NO_TASK, "No tasks were run", r"^[ >]*NX +No tasks were run"),
    ]),
    Tool(&["mise"], &[
        Row(GivesUp, "ERROR task failed", r"^(mise )?ERROR task failed"),
        Row(Refuses, "mise ERROR", r"^mise ERROR "),
    ]),
    Tool(&["just"], &[
        Row(GivesUp, "ecipe `", r"^error: [Rr]ecipe `.*` (failed|was terminated)"),
        Row(Refuses, "does not contain recipe", r"^error: [Jj]ustfile does not contain recipe"),
    ]),
    Tool(&["task"], &[
        Row(GivesUp, "task: Failed", r"^task: Failed to run task "),
        Row(Refuses, "task: Task ", r"^task: Task .* does not exist"),
        Row(Echo, "task: [", r"^task: \[\S+\] (?<message>.*)"),
    ]),
    Tool(&["rake", "rails"], &[
        Row(GivesUp, " aborted!", r"^(rake|(bin/)?rails) aborted!$"),
        Row(GivesUp, "Command failed with status", r"^Command failed with status \("),
        Row(Trailer, "Rakefile:", r"^\S*Rakefile:\d+:in .[^']*'$"),
        Row(GivesUp, "Tasks: TOP", r"^Tasks: TOP => "),
        Row(GivesUp, "(See full trace", r"^\(See full trace by running task"),
    ]),
    Tool(&["composer"], &[Row(GivesUp, " event returned with", r"^Script .* event returned with error code")]),
    Tool(&["deno"], &[Row(Echo, "Task ", r"^Task [\w:-]+ (?<message>.*)")]),
    Tool(&["npm", "pnpm", "yarn", "bun", "mise", "composer", "turbo", "nx"], &[
        Row(Echo, "> ", r"^> (?<message>[^ A-Z].*|[A-Z_]+=.*)"),
        Row(Echo, "$ ", r"^\$ (?<message>\S.*)"),
    ]),
];
