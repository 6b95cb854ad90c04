//! A pass in an agent's own shell holds for exactly the tree that it has tried, and a fix has its lines.

use crate::agent::{Conversation, repository, section};
use crate::own_shell::program;
use crate::support::{Reply, Sandbox};

/// Its `pytest` fails while `a.py` is broken, writes a report, and runs `$DURING`.
fn project(is_observed: bool) -> Sandbox {
    let mut sandbox = repository();
    let script = r#"grep -q broken a.py && { echo 'FAILED t.py::test_total - assert 9 == 10'; echo '1 failed in 0.1s'; exit 1; }
echo $$ > out.txt; [ -e ../during ] && . ../during; echo '5 passed in 0.1s'"#;
    program(&mut sandbox, "pytest", script);
    sandbox.configure(&format!("[hooks]\nobserve = {is_observed}\n"));
    sandbox.write("a.py", "x = 1\n");
    sandbox.commit("Add a");
    sandbox
}

fn resume(sandbox: &Sandbox) -> Reply {
    sandbox.cli(&["resume"]).ok()
}

#[test]
fn a_pass_holds_for_its_tree_whether_or_not_it_is_observed() {
    for is_observed in [true, false] {
        let sandbox = project(is_observed);
        let claude = Conversation::new(&sandbox, "claude-code", "one");
        claude.own_shell("cat a.py");
        assert!(!sandbox.data().join("trees").exists());
        claude.own_shell("perl -pi -e s/1/2/ a.py && pytest");
        section(&resume(&sandbox), "Verified").has("`pytest` passed");

        claude.own_shell("pytest && perl -pi -e s/2/3/ a.py");
        resume(&sandbox).lacks("## Verified").has("changed since: a.py");
        sandbox.write("a.py", "x = 2\n");
        section(&resume(&sandbox), "Verified").has("`pytest` passed");

        sandbox.write(sandbox.project.join("../during"), "sleep 0.05; echo y > b.py; sleep 0.05");
        claude.own_shell("pytest");
        resume(&sandbox).lacks("## Verified").has("changed since: b.py");
    }
}

#[test]
fn without_a_hook_before_it_the_tree_after_a_check_stands_for_both() {
    let sandbox = project(true);
    let claude = Conversation::new(&sandbox, "claude-code", "one");
    claude.bash("pytest", 0, "5 passed in 0.1s");
    section(&resume(&sandbox), "Verified").has("`pytest` passed");
    claude.bash("pytest && cp README a.py", 0, "5 passed in 0.1s");
    resume(&sandbox).lacks("## Verified").has("unknown: its line went on to change files");
}

#[test]
fn a_fix_made_in_the_shell_has_its_lines() {
    let mut sandbox = project(true);
    program(
        &mut sandbox,
        "tick",
        "grep -q broken a.py || exit 0; echo 'ValueError: the offset is negative'; exit 1",
    );
    let claude = Conversation::new(&sandbox, "claude-code", "one");
    for command in ["pytest", "tick"] {
        sandbox.write("a.py", "x = broken\n");
        claude.own_shell(command);
        claude.own_shell("perl -pi -e s/broken/mended/ a.py");
        claude.own_shell(command);
        sandbox.write("a.py", "x = broken\n");
        claude.own_shell(command).told.has("a.py:1 - x = broken").has("a.py:1 + x = mended").lacks("out.txt");
    }
}
