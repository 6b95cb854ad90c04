//! Waits and prompts as lists of events.

use proptest::prelude::*;

use super::mark::Mark;
use super::rig::{Rig, SHELL_PID};
use super::{Activity, Answer, Discipline, Foreground, Refusal};
use crate::ansi::samples;
use crate::recording::Exit;
use crate::session::protocol::{Call, Input, Reason, Typing, Wait};

fn mark(kind: char, rest: &str) -> String {
    format!("\x1b]133;{kind};tk=n;{rest}\x07")
}

fn prompt() -> String {
    format!("$ {}", mark('B', ""))
}

/// What bash prints from Enter to its next prompt.
fn ran(output: &str, status: i32, cwd: &str) -> String {
    format!("\r\n{}{output}{}{}", mark('C', ""), mark('D', &format!("{status};{cwd}")), prompt())
}

fn keys(text: &str) -> Call {
    Call { input: Some(Input::Typed(Typing { text: text.into(), ..Typing::default() })), ..Call::default() }
}

impl Rig {
    fn at_prompt() -> Self {
        let mut rig = Self::new();
        rig.print(prompt());
        rig
    }

    /// `command` has started, and has printed `output`.
    fn running(command: &str, output: &str) -> (Self, u64) {
        let mut rig = Self::at_prompt();
        let call = rig.run(command);
        rig.print(format!("\r\n{}{output}", mark('C', "")));
        rig.typed();
        (rig, call)
    }

    /// `ssh` has come to a prompt, whose shell has started `command`.
    fn on_far_machine(command: &str) -> (Self, u64) {
        let (mut rig, _) = Self::running("ssh far", "far$ ");
        (rig.discipline, rig.processes.foreground) = (Discipline::default(), Foreground::Relay);
        rig.pass(100);
        let call = rig.call(Call { nested: true, ..Self::order(command) });
        rig.print(mark('H', "sh;0;7;far;/srv") + "far$ ");
        rig.print(format!("the echo of all that\r\n{}", mark('S', "")));
        rig.typed();
        (rig, call)
    }

    fn typed(&mut self) -> String {
        String::from_utf8(std::mem::take(&mut self.written)).unwrap()
    }

    fn answer(&mut self, call: u64) -> Answer {
        self.replies.remove(&call).expect("the call is answered").unwrap()
    }
}

#[test]
fn nothing_comes_between_a_change_of_folder_and_its_command() {
    let mut rig = Rig::at_prompt();
    let first = rig.call(Call { cwd: Some("/a".into()), ..Rig::order("make") });
    rig.call(Call { cwd: Some("/b".into()), ..Rig::order("ls") });
    assert!(rig.typed().contains("builtin cd -- /a"));
    rig.print(ran("", 0, "/a"));
    assert!(rig.typed().contains("make"));
    rig.print(ran("built", 2, "/a"));
    assert!(rig.typed().contains("builtin cd -- /b"));

    let finished = rig.answer(first).finished.unwrap();
    assert_eq!(
        (finished.text.as_str(), finished.cwd.to_str(), finished.status()),
        ("make", Some("/a"), Some(2))
    );
}

#[test]
fn a_command_is_not_run_where_its_folder_could_not_be_reached() {
    let mut rig = Rig::at_prompt();
    let call = rig.call(Call { cwd: Some("/locked".into()), ..Rig::order("rm -r build") });
    rig.print(ran("Permission denied", 1, "/app"));
    assert!(rig.replies[&call].is_err() && !rig.typed().contains("rm"));
}

#[test]
fn keys_wait_behind_a_command_but_an_interrupt_and_a_look_do_not() {
    let (mut rig, _) = Rig::running("sleep 9", "");
    rig.run("second");
    rig.call(keys("third"));
    let look = rig.call(Call::default());
    rig.call(keys("\x03"));
    assert!(rig.typed() == "\x03" && rig.replies.contains_key(&look));

    rig.print(mark('D', "130;/app") + &prompt());
    let typed = rig.typed();
    assert!(typed.find("second").unwrap() < typed.find("third").unwrap());
}

#[test]
fn a_program_does_not_wait_for_input_while_its_output_is_unread() {
    let (mut rig, call) = Rig::running("draw", "half a li");
    rig.discipline = Discipline { ahead_of_screen: true, ..Discipline::default() };
    rig.pass(3000);
    assert!(!rig.replies.contains_key(&call));
    rig.discipline = Discipline::default();
    rig.print("ne");
    rig.pass(3000);
    assert!(matches!(rig.replies[&call], Ok(Answer { reason: Some(Reason::Input), .. })));
}

#[test]
fn a_query_is_answered_only_to_a_command_that_listens() {
    let (mut rig, _) = Rig::running("cat log", "\x1b[6n");
    rig.pass(20);
    rig.discipline = Discipline { ahead_of_screen: true, ..Discipline::default() };
    rig.pass(20);
    rig.print(mark('D', "0;/app") + &prompt());
    rig.pass(1000);
    assert_eq!(rig.typed(), "");

    let (mut rig, _) = Rig::running("ask", "\x1b[6n");
    rig.pass(20);
    rig.discipline = Discipline::default();
    rig.pass(20);
    assert_eq!(rig.typed(), "\x1b[2;1R");
}

#[test]
fn nothing_is_typed_at_a_read_a_repl_or_a_password_prompt() {
    let hidden = Discipline { canonical: true, ..Discipline::default() };
    let cases = [
        ("$ ", Foreground::Shell(SHELL_PID), None),
        ("Update now? ", Foreground::Shell(7), None),
        ("$ ", Foreground::Shell(7), Some(hidden)),
        ("$ ", Foreground::Other, None),
        (">>> ", Foreground::Relay, Some(Discipline::default())),
        ("shop=# ", Foreground::Relay, Some(Discipline::default())),
        ("[sudo] password for me: ", Foreground::Relay, Some(Discipline::default())),
    ];
    for (line, foreground, discipline) in cases {
        let (mut rig, _) = Rig::running("it", line);
        (rig.processes.activity, rig.processes.foreground) = (Activity::Reading, foreground);
        rig.discipline = discipline.unwrap_or(rig.discipline);
        let call = rig.call(Call { nested: true, ..Rig::order("ls") });
        rig.pass(60_000);
        assert!(rig.replies[&call].is_err() && rig.typed().is_empty(), "{line}");
    }
}

#[test]
fn a_far_command_that_stops_in_mid_line_is_not_asking() {
    let (mut rig, call) = Rig::on_far_machine("make");
    rig.print("Linking: ");
    rig.pass(10_000);
    rig.print(format!("ok{}", mark('F', "2;3;/srv")));

    let finished = rig.answer(call).finished.unwrap();
    assert_eq!((finished.host.as_deref(), finished.status()), (Some("far"), Some(3)));
    assert!(rig.core.terminal().screen().text().ends_with("far$ make\nLinking: ok"));
}

#[test]
fn a_lost_connection_gives_no_exit_code_and_no_command_runs_here_in_its_place() {
    let (mut rig, call) = Rig::on_far_machine("deploy");
    rig.print(mark('D', "255;/app") + &prompt());
    assert_eq!(rig.answer(call).finished.unwrap().exit, Some(Exit::Unknown));

    let (mut rig, _) = Rig::on_far_machine("true");
    rig.print(mark('F', "2;0;/srv") + "far$ ");
    rig.print(mark('D', "255;/app") + &prompt());
    let call = rig.run("rm -r data");
    assert!(matches!(&rig.replies[&call], Err(Refusal::Plain(why)) if why.contains("on far has ended")));
    assert_eq!(rig.typed(), "");
}

#[test]
fn what_does_not_answer_a_greeting_is_shown_and_gets_no_command() {
    let (mut rig, _) = Rig::running("sh", "$ ");
    rig.pass(100);
    let call = rig.run("make");
    rig.print("Unknown word\r\n$ ");
    rig.pass(10_000);
    assert!(rig.replies[&call].is_err() && !rig.typed().contains("make"));
    assert!(rig.core.terminal().screen().text().contains("Unknown word"));
}

#[test]
fn a_repls_prompt_is_input_and_a_quiet_computation_is_idle() {
    for (activity, reason) in [(Activity::Polling, Reason::Input), (Activity::Asleep, Reason::Idle)] {
        let (mut rig, _) = Rig::running("psql", "");
        rig.discipline = Discipline { signals: true, ..Discipline::default() };
        (rig.processes.activity, rig.processes.foreground) = (activity, Foreground::Other);
        let wait = Wait { settled: true, notice_prompts: true, timeout_ms: 2000, ..Wait::default() };
        let call = rig.call(Call { wait, ..keys("x\r") });
        rig.print("x\r\nshop=# ");
        rig.pass(100);
        assert_eq!(rig.answer(call).reason, Some(reason));
    }
}

proptest! {
    #![proptest_config(samples::config(100))]

    #[test]
    fn only_the_nonce_makes_a_mark(kind in "[A-HPSUW]", nonce in "(tk=)?(abc|ab|abcd)?", rest in "(;-?[0-9]{1,12};\\PC*)?") {
        let payload = format!("{kind};{nonce}{rest}");
        prop_assert!(nonce == "tk=abc" || Mark::parse(&payload, "abc").is_none());
    }

    #[test]
    fn marks_in_any_order_give_whole_commands_and_answer_every_call(
        steps in prop::collection::vec((samples::output(), "[A-HPSU];tk=n;[0-3];[0-2];a;/", prop::option::weighted(0.4, "[a-z ]{1,9}")), 1..16),
    ) {
        let mut rig = Rig::new();
        let mut calls = 0;
        for (output, payload, command) in steps {
            rig.print(output);
            calls = command.map_or(calls, |command| rig.run(&command));
            rig.print("\x18\r\n$ ");
            rig.pass(100);
            rig.print(format!("\x1b]133;{payload}\x07"));
        }
        rig.pass(400_000);
        prop_assert_eq!(rig.replies.len() as u64, calls);
        for command in &rig.finished {
            prop_assert!(command.exit.is_some() && command.lines.start <= command.lines.end && command.start_ms <= command.end_ms);
            prop_assert_eq!(rig.finished.iter().filter(|other| other.number == command.number).count(), 1);
        }
    }
}
