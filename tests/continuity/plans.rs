//! The agent's own to-do list and plan, from each client's hooks and transcripts to the briefing.

use crate::agent::{
    Conversation, claude_call, claude_file, claude_line, codex_line, json_lines, records, repository, section,
};
use crate::support::{Reply, Sandbox, Value, fake_token, json};

const PLAN: &str = "# Paging\n\n## Add the cursor column\n```sh\n# no heading\n```\n### Index it\n";

fn resume(sandbox: &Sandbox) -> Reply {
    sandbox.cli(&["resume"]).ok()
}

/// Gives a list whose items have their text in the field `name`.
fn todos(name: &str) -> Value {
    json!([
        {name: "Parse the header", "status": "completed"},
        {name: "Document the limit", "status": "pending"},
        {name: "Reject a negative length", "status": "in_progress"},
        {name: "Rewrite it all", "status": "cancelled"},
    ])
}

#[track_caller]
fn assert_list(sandbox: &Sandbox) {
    let briefing = resume(sandbox).lacks("Rewrite it all");
    section(&briefing, "Next step").has("in progress: Reject a negative length").has("claimed by");
    section(&briefing, "Other steps")
        .has("pending: Document the limit")
        .has("to have done: Parse the header");
}

fn listing(sandbox: &Sandbox) -> Conversation<'_> {
    let claude = Conversation::new(sandbox, "claude-code", "one");
    claude.prompt("harden the parser");
    claude.tool("TodoWrite", json!({"todos": todos("content")}), json!({}));
    claude
}

#[test]
fn every_clients_list_is_handed_on() {
    for (agent, event, tool, input) in [
        ("claude-code", "PostToolUse", "TodoWrite", json!({"todos": todos("content")})),
        ("codex", "PostToolUse", "update_plan", json!({"plan": todos("step")})),
        ("opencode", "PostToolUse", "todowrite", json!({"todos": todos("content")})),
        ("gemini", "AfterTool", "write_todos", json!({"todos": todos("description")})),
        ("cursor", "postToolUse", "TodoWrite", json!({"todos": todos("content"), "merge": true})),
    ] {
        let sandbox = repository();
        Conversation::new(&sandbox, agent, "one")
            .send(event, json!({"tool_name": tool, "tool_input": input}));
        assert_list(&sandbox);
    }
}

#[test]
fn copilots_list_is_a_table_or_a_checklist() {
    let sandbox = repository();
    let copilot = Conversation::new(&sandbox, "copilot", "one");
    copilot.prompt("harden the parser");
    copilot.tool("update_todo", json!({"todos": "- [x] Look around\n- [ ] Ask first"}), Value::Null);
    section(&resume(&sandbox), "Next step").has("Ask first");

    let query =
        "CREATE TABLE todos (id, title, status); INSERT INTO todos VALUES ('a', 'Parse the header', 'done'),
        ('b', 'Document the limit', 'pending'), ('c', 'Reject a negative length', 'in_progress')";
    let file = sandbox.write(sandbox.home.join(".copilot/session-state/one/session.db"), "");
    rusqlite::Connection::open(file).unwrap().execute_batch(query).unwrap();
    copilot.tool("sql", json!({"query": query}), Value::Null);
    assert_list(&sandbox);
}

#[test]
fn an_import_gives_the_tasks_that_hooks_came_too_late_for() {
    let sandbox = repository();
    let update = json!({"taskId": "2", "status": "in_progress"});
    Conversation::new(&sandbox, "claude-code", "one").tool(
        "TaskUpdate",
        update.clone(),
        json!({"success": true}),
    );
    resume(&sandbox).lacks("Next step");

    let mut lines = vec![claude_line(&sandbox, "user", json!("harden the parser"))];
    let subjects = ["Parse the header", "Reject a negative length", "Document the limit", "Rewrite it all"];
    for (number, subject) in (1..).zip(subjects) {
        let said = format!("Task #{number} created successfully: {subject}");
        lines.extend(claude_call(&sandbox, subject, "TaskCreate", json!({"subject": subject}), Ok(&said)));
    }
    for (id, input) in [
        ("done", json!({"taskId": "1", "status": "completed"})),
        ("gone", json!({"taskId": 4, "status": "deleted"})),
        ("call-1", update),
    ] {
        lines.extend(claude_call(&sandbox, id, "TaskUpdate", input, Ok("Updated task")));
    }
    sandbox.write(claude_file(&sandbox), json_lines(&lines));
    sandbox.cli(&["import", "claude-code"]).ok();
    assert_list(&sandbox);
    assert_eq!(records(&sandbox, "trace").len(), 8);
}

#[test]
fn a_subagents_list_and_a_finished_one_are_no_next_step() {
    let sandbox = repository();
    let claude = listing(&sandbox);
    let input = json!({"todos": [{"content": "Grep for callers", "status": "pending"}]});
    claude.send("PostToolUse", json!({"agent_id": "a1", "tool_name": "TodoWrite", "tool_input": input}));
    assert_list(&sandbox);
    claude.tool("TodoWrite", json!({"todos": [{"content": "Ship", "status": "completed"}]}), json!({}));
    resume(&sandbox).lacks("Next step").has("to have done: Ship");
}

#[test]
fn only_other_work_leaves_a_list_behind() {
    for id in ["one", "two"] {
        let sandbox = repository();
        listing(&sandbox);
        let later = Conversation::new(&sandbox, "claude-code", id);
        for prompt in
            ["yes, please go on", "weiter", "which compiler is installed?", "negative lengths are errors"]
        {
            later.prompt(prompt);
            later.reply(&format!("Noted: {prompt}"));
            assert_list(&sandbox);
        }
        later.prompt("redesign the login page");
        let input = json!({"file_path": "login.css"});
        later.send("PostToolUse", json!({"tool_name": "Write", "tool_use_id": "w", "tool_input": input}));
        resume(&sandbox).lacks("Next step").has("left open before other work: Document the limit");
    }
}

#[test]
fn answers_and_corrections_keep_a_list() {
    for turns in [
        &[(Some("Which database do you use?"), "We use Postgres 15 in production")][..],
        &[(Some("Half done."), "No, use tabs instead of spaces")],
        &[(None, "indent everything with tabs")],
        &[(Some("Half done."), "which compiler is installed?"), (Some("It is gcc."), "go on")],
    ] {
        let sandbox = repository();
        let claude = listing(&sandbox);
        for &(reply, prompt) in turns {
            if let Some(reply) = reply {
                claude.reply(reply);
            }
            claude.prompt(prompt);
        }
        claude.write("db.py", "x");
        claude.reply("Switched.");
        assert_list(&sandbox);
    }
}

#[test]
fn a_new_conversation_takes_up_a_list_only_by_going_on() {
    for (prompt, goes_on) in [
        ("Fix the login crash and document it", false),
        ("fix the tests", false),
        ("pick up where you left off", true),
        ("Continue with the parser", true),
    ] {
        let sandbox = repository();
        listing(&sandbox).reply("Half done.");
        let later = Conversation::new(&sandbox, "claude-code", "two");
        later.prompt("hello");
        later.prompt(prompt);
        if goes_on {
            assert_list(&sandbox);
            resume(&sandbox).has("Half done.");
        } else {
            resume(&sandbox).lacks("Next step").lacks("Half done.").has("left open before other work");
        }
    }
}

#[test]
fn work_that_another_agent_has_continued_is_not_cut_off() {
    let sandbox = repository();
    let limit = listing(&sandbox).payload("StopFailure", json!({"error": "rate_limit"}));
    sandbox.cli_with_input(&["hook", "claude-code"], limit).ok();
    resume(&sandbox).has("not answered").has("Cut off: rate_limit");
    let codex = Conversation::new(&sandbox, "codex", "two");
    codex.reply("Which database do you use?");
    resume(&sandbox).has("Continued by codex, which has replied").lacks("not answered").lacks("Cut off");
    codex.prompt("We use Postgres 15 in production");
    assert_list(&sandbox);
}

#[test]
fn the_plan_and_the_corrections_lead_after_a_compaction() {
    let sandbox = repository();
    let claude = listing(&sandbox);
    claude.tool("ExitPlanMode", json!({}), json!({"plan": PLAN}));
    claude.prompt("No, use tabs instead of spaces");
    let text = claude.send("SessionStart", json!({"source": "compact"})).text;
    let titles: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("## ")).take(5).collect();
    assert_eq!(titles, ["Approved plan", "Next step", "Other steps", "The person's corrections", "Goal"]);
}

#[test]
fn another_worktree_does_not_get_the_list() {
    let sandbox = repository();
    listing(&sandbox);
    let other = sandbox.home.join("other");
    sandbox.git(&["worktree", "add", "-q", other.to_str().unwrap(), "-b", "other"]);
    let output = sandbox.command(&["resume"]).current_dir(other).output().unwrap();
    assert!(output.status.success() && !String::from_utf8_lossy(&output.stdout).contains("negative length"));
    assert_list(&sandbox);
}

#[track_caller]
fn assert_plan(sandbox: &Sandbox) -> String {
    let briefing = resume(sandbox);
    section(&briefing, "Next step").has("plan: Paging");
    let plan = section(&briefing, "Approved plan").has("Add the cursor column; Index it").lacks("no heading");
    plan.text.split(['[', ',']).nth(1).unwrap().into()
}

#[test]
fn a_plan_is_kept_whole_until_it_is_purged_or_forgotten() {
    let sandbox = repository();
    let (filler, token) = ("Mind the gap.\n".repeat(1500), fake_token(1));
    let plan = format!("{PLAN}{filler}The middle uses {token}\n{filler}## Tell Zebulon\n");
    let claude = Conversation::new(&sandbox, "claude-code", "one");
    claude.prompt("page the orders");
    claude.tool("ExitPlanMode", json!({}), json!({"plan": plan}));
    let id = assert_plan(&sandbox);
    sandbox.cli(&["memory", "show", &id]).ok().has("The middle uses").has("Zebulon").lacks(&token);
    sandbox
        .mcp(&[])
        .call("recall", json!({"id": id, "budget": 20_000}))
        .has("The middle uses")
        .has("Zebulon");

    sandbox.cli(&["handoff"]).ok();
    sandbox.cli_with_input(&["purge", "--yes"], "Zebulon\n").ok();
    assert!(sandbox.stored_files_with("Zebulon").is_empty());
    sandbox.cli(&["memory", "forget", &id]).ok();
    resume(&sandbox).lacks("Paging");
    assert!(sandbox.stored_files_with("cursor column").is_empty());
}

#[test]
fn claude_codes_plan_counts_only_once_it_is_approved() {
    let sandbox = repository();
    let mut lines = vec![claude_line(&sandbox, "user", json!("page the orders"))];
    let refusal = Err("The user doesn't want to proceed with this tool use.");
    lines.extend(claude_call(&sandbox, "a", "ExitPlanMode", json!({"plan": "# Offsets"}), refusal));
    let import = |lines: &[Value]| {
        sandbox.write(claude_file(&sandbox), json_lines(lines));
        sandbox.cli(&["import", "claude-code"]).ok();
    };
    import(&lines);
    resume(&sandbox).lacks("Offsets");
    let said = format!("User has approved your plan.\n\n## Approved Plan (edited by user):\n{PLAN}");
    lines.extend(claude_call(&sandbox, "b", "ExitPlanMode", json!({"plan": "# Offsets"}), Ok(&said)));
    import(&lines);
    assert_plan(&sandbox);
}

#[test]
fn a_cleared_conversation_starts_with_its_plan() {
    for (agent, start) in [
        ("claude-code", "Implement the following plan:"),
        ("codex", "A previous agent produced the plan below."),
    ] {
        let sandbox = repository();
        Conversation::new(&sandbox, agent, "one").prompt(&format!("{start}\n\n{PLAN}"));
        assert_plan(&sandbox);
    }
}

#[test]
fn geminis_plan_is_read_from_its_file() {
    let sandbox = repository();
    let file = sandbox.write(sandbox.home.join("plans/paging.md"), PLAN);
    let exit = |verdict: &str| {
        let said = json!({"llmContent": format!("{verdict}\n\nThe plan is stored at: {}\n", file.display())});
        let input = json!({"plan_filename": "paging.md"});
        let fields = json!({"tool_name": "exit_plan_mode", "tool_input": input, "tool_response": said});
        Conversation::new(&sandbox, "gemini", "one").send("AfterTool", fields);
    };
    exit("Plan rejected. User feedback: get it approved first");
    resume(&sandbox).lacks("Paging");
    exit("Plan approved. Switching to Default mode.");
    assert_plan(&sandbox);
}

#[test]
fn codexs_proposal_waits_for_a_yes_and_its_scripts_agree_with_its_hooks() {
    let sandbox = repository();
    let said = |text: &str| codex_line("event_msg", json!({"type": "user_message", "message": text}));
    let item = json!({"type": "item_completed", "item": {"type": "Plan", "id": "t1-plan", "text": PLAN}});
    let mut lines = vec![
        codex_line("session_meta", json!({"id": "one", "cwd": sandbox.project, "history_mode": "paginated"})),
        said("page the orders"),
        codex_line("event_msg", item),
    ];
    let import = |lines: &[Value]| {
        sandbox.write(sandbox.home.join(".codex/sessions/rollout-one.jsonl"), json_lines(lines));
        sandbox.cli(&["import", "codex"]).ok();
    };
    import(&lines);
    resume(&sandbox).lacks("Paging");
    lines.push(said("Implement the plan."));
    import(&lines);
    assert_plan(&sandbox);

    for (index, step) in ["Add {the} column", "Fill it"].into_iter().enumerate() {
        if index == 0 {
            let input = json!({"explanation": "Start", "plan": [{"status": "pending", "step": step}]});
            let fields = json!({"tool_name": "update_plan", "tool_use_id": "exec-1", "tool_input": input});
            Conversation::new(&sandbox, "codex", "one").send("PostToolUse", fields);
            section(&resume(&sandbox), "Next step").has(step);
        }
        let script = format!("await tools.update_plan({{plan: [{{step: '{step}', status: \"pending\"}}]}});");
        let call = json!({"type": "custom_tool_call", "call_id": step, "name": "exec", "input": script});
        let result =
            json!({"type": "custom_tool_call_output", "call_id": step, "output": "Script completed"});
        lines.extend([call, result].map(|item| codex_line("response_item", item)));
    }
    import(&lines);
    let traces = records(&sandbox, "trace");
    let lists = traces.iter().filter_map(|trace| trace["planning"]["listed"][0]["text"].as_str());
    assert_eq!(lists.collect::<Vec<_>>(), ["Add {the} column", "Fill it"]);
}
