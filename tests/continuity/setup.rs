//! Registering with agents, in a scratch home.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::agent::{Conversation, claude_file, claude_session, json_lines, prompts, repository};
use crate::support::{BINARY, Client, Run, Sandbox, Value, json};

const AGENTS: [&str; 6] = ["claude-code", "codex", "opencode", "cursor", "gemini", "copilot"];
const SERVERS: &str = "{\n    // mine\n    \"zeta\": 1.50,\n\n    \"mcpServers\": {\n        \"other\": { \"command\": \"x\" } /* too */\n    },\n    \"alpha\": \"é\"\n}\n";
const HOOKS: &str = "{\n  \"zeta\": 1,\n  \"hooks\": {\n    \"Stop\": [\n      { \"hooks\": [{ \"type\": \"command\", \"command\": \"say done\" }] }\n    ]\n  }\n}\n";
const FILES: [(&str, &str, &str); 7] = [
    ("claude-code", ".claude.json", SERVERS),
    ("claude-code", ".claude/settings.json", HOOKS),
    (
        "codex",
        ".codex/config.toml",
        "# mine\nmodel = 'x' # too\n\n[mcp_servers.other]\ncommand = \"x\"\n\n[tui]\nalpha = 1\n",
    ),
    ("codex", ".codex/hooks.json", HOOKS),
    ("opencode", ".config/opencode/opencode.jsonc", "{\n\t// mine\n\t\"theme\": \"x\",\n}\n"),
    ("cursor", ".cursor/mcp.json", SERVERS),
    ("gemini", ".gemini/settings.json", SERVERS),
];

fn setup(sandbox: &Sandbox, flags: &[&str]) -> Run {
    sandbox.cli(&[&["setup"], &AGENTS[..], flags].concat())
}

/// Every file of the home, with its text.
fn files(sandbox: &Sandbox) -> BTreeMap<String, String> {
    let found =
        Run::of(sandbox.program("find").args([".", "-type", "f"]).current_dir(&sandbox.home), b"").ok();
    found.text.lines().map(|path| (path[2..].into(), sandbox.read(sandbox.home.join(path)))).collect()
}

fn parsed(sandbox: &Sandbox, file: &str) -> Value {
    serde_json::from_str(&sandbox.read(sandbox.home.join(file))).unwrap()
}

#[test]
fn what_setup_writes_in_an_empty_home_runs_and_can_be_undone() {
    let sandbox = Sandbox::new();
    // A path that a shell would split.
    let binary = sandbox.root.join("my 'tools'/termkeep");
    fs::create_dir(binary.parent().unwrap()).unwrap();
    Run::of(sandbox.program("cp").arg(BINARY).arg(&binary), b"").ok();
    Run::of(sandbox.program(&binary).arg("setup").args(AGENTS).arg("--yes"), b"")
        .ok()
        .has("/hooks and trust");

    let codex: Value = toml::from_str(&sandbox.read(sandbox.home.join(".codex/config.toml"))).unwrap();
    let servers = [".claude.json", ".cursor/mcp.json", ".gemini/settings.json"]
        .map(|file| parsed(&sandbox, file)["mcpServers"].take());
    for servers in servers.iter().chain([&codex["mcp_servers"]]) {
        assert_eq!(
            (&servers["termkeep"]["command"], &servers["termkeep"]["args"]),
            (&json!(binary), &json!(["mcp"]))
        );
    }
    let opencode = parsed(&sandbox, ".config/opencode/opencode.json");
    assert_eq!(opencode["mcp"]["termkeep"], json!({"type": "local", "command": [binary, "mcp"]}));
    let mut server = sandbox.program(&binary);
    server.arg("mcp");
    assert_eq!(Client::connect(server, "test").tools().len(), 16);
    for (agent, file) in [("claude-code", ".claude/settings.json"), ("codex", ".codex/hooks.json")] {
        let hook = parsed(&sandbox, file)["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"].take();
        let event =
            Conversation::new(&sandbox, agent, agent).payload("UserPromptSubmit", json!({"prompt": agent}));
        Run::of(sandbox.program("sh").args(["-c", hook.as_str().unwrap()]), event.as_bytes()).ok();
    }
    assert_eq!(prompts(&sandbox), ["claude-code", "codex"]);

    fs::remove_dir_all(sandbox.data()).unwrap();
    sandbox.cli(&["setup", "--undo", "--yes"]).ok();
    assert_eq!(files(&sandbox), BTreeMap::new());
    setup(&sandbox, &["--undo"]).ok().has("nothing to undo");
}

#[test]
fn other_entries_comments_and_order_survive_setup_and_undo() {
    for newline in ["\n", "\r\n"] {
        let sandbox = Sandbox::new();
        for (_, file, text) in FILES {
            sandbox.write(sandbox.home.join(file), text.replace('\n', newline));
        }
        let before = files(&sandbox);
        setup(&sandbox, &["--yes"]).ok();
        let after = files(&sandbox);
        for (file, old) in &before {
            let mut new = after[file].chars();
            assert!(
                after[file].contains("termkeep") && old.chars().all(|c| new.any(|kept| kept == c)),
                "{}",
                after[file]
            );
            assert_eq!(after[file].matches('\n').count(), after[file].matches(newline).count(), "{file}");
            assert_eq!(&after[&format!("{file}.termkeep-backup")], old);
        }
        assert_eq!(setup(&sandbox, &[]).ok().text.matches("already set up").count(), AGENTS.len());
        assert_eq!(files(&sandbox), after);
        setup(&sandbox, &["--undo", "--yes"]).ok();
        let mut undone = files(&sandbox);
        undone.retain(|file, _| !file.ends_with("-backup"));
        assert_eq!(undone, before);
    }
}

#[test]
fn setup_shows_the_change_and_asks() {
    let sandbox = Sandbox::new();
    setup(&sandbox, &["--dry-run", "--yes"])
        .ok()
        .has(".cursor/mcp.json")
        .has(BINARY)
        .has("nothing was changed");
    setup(&sandbox, &[]).failed().has("pass --yes");
    for answer in ["n\n", "\n"] {
        sandbox.cli_with_input(&["setup", "cursor"], answer).ok().has("nothing was changed");
    }
    assert_eq!(fs::read_dir(&sandbox.home).unwrap().count(), 0);
    sandbox.cli_with_input(&["setup", "cursor"], "y\n").ok().has("cursor: set up");
    assert_eq!(
        Vec::from_iter(files(&sandbox).keys()),
        [".cursor/hooks.json", ".cursor/mcp.json", ".cursor/skills/termkeep/SKILL.md"]
    );
}

#[test]
fn with_no_name_it_sets_up_the_agents_that_are_there() {
    let sandbox = Sandbox::new().with_env("PATH", "");
    sandbox.cli(&["setup", "--yes"]).failed().has("no agent was found");
    let moved = sandbox.root.join("moved");
    fs::create_dir(&moved).unwrap();
    let sandbox = sandbox.with_env("CODEX_HOME", moved.to_str().unwrap());
    sandbox.cli(&["setup", "--yes"]).ok().has("codex: set up").lacks("claude");
    assert!(moved.join("hooks.json").exists() && !sandbox.home.join(".codex").exists());
}

#[test]
fn a_file_that_cannot_be_parsed_stops_everything() {
    for (agent, file, _) in FILES {
        for broken in ["{\"a\": 1 \"b\": 2}", "[1, 2]", "{\"mcpServers\": 1, \"mcp\": 1, \"hooks\": 1}"] {
            let sandbox = Sandbox::new();
            sandbox.write(sandbox.home.join(file), broken);
            sandbox.cli(&["setup", agent, "--yes"]).failed().has(file);
            assert_eq!(files(&sandbox), BTreeMap::from([(file.into(), broken.into())]));
        }
    }
}

#[test]
fn a_link_stays_a_link_and_a_file_keeps_its_mode() {
    let sandbox = Sandbox::new();
    let link = sandbox.home.join(".claude.json");
    let target = sandbox.root.join("dotfile.json");
    symlink(&target, &link).unwrap();
    sandbox.cli(&["setup", "claude-code", "--yes"]).failed().has("a link to a file that does not exist");
    fs::set_permissions(sandbox.write(&target, "{}\n"), fs::Permissions::from_mode(0o640)).unwrap();
    for (flags, registered) in [(&["--yes"][..], true), (&["--yes", "--undo"], false)] {
        setup(&sandbox, flags).ok();
        assert!(link.is_symlink());
        assert_eq!(sandbox.read(&target).contains("termkeep"), registered);
        assert_eq!(target.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    }
}

#[test]
fn a_moved_binary_is_followed_and_the_users_flags_stay() {
    let sandbox = Sandbox::new();
    let write = |file, value: Value| sandbox.write(sandbox.home.join(file), value.to_string());
    let old = json!({"type": "command", "command": "/old/termkeep hook claude-code"});
    write(".claude/settings.json", json!({"hooks": {"Stop": [{"hooks": [old, {"command": "say done"}]}]}}));
    write(
        ".claude.json",
        json!({"mcpServers": {"termkeep": {"command": "/old/termkeep", "args": ["mcp", "--tools=all"]}}}),
    );
    write(
        ".config/opencode/opencode.json",
        json!({"mcp": {"termkeep": {"command": ["/old/termkeep", "mcp", "--tools=all"]}}}),
    );
    setup(&sandbox, &["--yes"]).ok();
    let binary = fs::canonicalize(BINARY).unwrap();
    assert_eq!(
        parsed(&sandbox, ".claude.json")["mcpServers"]["termkeep"],
        json!({"command": binary, "args": ["mcp", "--tools=all"]})
    );
    assert_eq!(
        parsed(&sandbox, ".config/opencode/opencode.json")["mcp"]["termkeep"]["command"],
        json!([binary, "mcp", "--tools=all"])
    );
    let stop = parsed(&sandbox, ".claude/settings.json")["hooks"]["Stop"].to_string();
    assert!(
        stop.contains("say done") && !stop.contains("/old/") && stop.matches("hook claude-code").count() == 1,
        "{stop}"
    );
}

#[test]
fn a_registration_with_the_flag_for_edition_2_is_up_to_date() {
    let sandbox = Sandbox::new();
    setup(&sandbox, &["--yes"]).ok();
    let flags = regex::Regex::new(r#""mcp"\s*\]"#).unwrap();
    let servers = [
        ".claude.json",
        ".codex/config.toml",
        ".config/opencode/opencode.json",
        ".cursor/mcp.json",
        ".gemini/settings.json",
    ];
    for file in servers.map(|file| sandbox.home.join(file)) {
        let text = flags.replace(&sandbox.read(&file), r#""mcp", "--edition", "2"]"#).into_owned();
        assert!(text.contains("--edition"), "{text}");
        sandbox.write(file, text);
    }

    let registered = files(&sandbox);
    sandbox.cli(&["doctor"]).ok().has("server and hooks registered").lacks("not as this binary would");
    setup(&sandbox, &["--yes"]).ok();
    assert_eq!(files(&sandbox), registered);
}

#[test]
fn the_changes_are_made_even_if_nobody_reads_about_them() {
    let sandbox = Sandbox::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert!(sandbox.command(&["setup", "cursor", "--yes"]).stdout(writer).status().unwrap().success());
    assert_eq!(parsed(&sandbox, ".cursor/mcp.json")["mcpServers"]["termkeep"]["args"], json!(["mcp"]));
}

#[test]
fn approvals_are_written_only_when_asked_for_and_go_with_undo() {
    let sandbox = Sandbox::new();
    let approved =
        |what: &str| sandbox.cli(&["doctor"]).ok().text.matches(&format!("approved: {what}")).count();
    setup(&sandbox, &["--yes"]).ok().lacks("sandbox");
    let plain = files(&sandbox);
    // OpenCode asks nothing by default.
    let asking = AGENTS.len() - 1;
    assert_eq!((approved("no tools"), approved("every tool")), (asking, 1));

    setup(&sandbox, &["--yes", "--allow", "all"]).ok().has("outside its sandbox");
    assert_eq!(approved("all tools"), asking);
    setup(&sandbox, &["--yes", "--allow", "memory"]).ok().lacks("outside its sandbox");
    setup(&sandbox, &["--yes"]).ok();
    assert_eq!(approved("the memory tools"), asking);

    setup(&sandbox, &["--yes", "--allow", "none"]).ok();
    let mut taken_back = files(&sandbox);
    taken_back.retain(|file, _| plain.contains_key(file));
    assert_eq!(taken_back, plain);
    setup(&sandbox, &["--yes", "--allow", "all"]).ok();
    setup(&sandbox, &["--yes", "--undo"]).ok();
    assert!(
        files(&sandbox).iter().all(|(file, text)| file.ends_with("-backup") || !text.contains("termkeep"))
    );
}

#[test]
fn history_is_imported_only_with_consent() {
    for (flags, answers, is_imported) in
        [("--yes", "y\n", false), ("--yes --import", "", true), ("", "y\nn\n", false), ("", "y\ny\n", true)]
    {
        let sandbox = repository();
        sandbox.write(claude_file(&sandbox), json_lines(&claude_session(&sandbox)));
        let arguments = Vec::from_iter(["setup", "claude-code"].into_iter().chain(flags.split_whitespace()));
        let said = sandbox.cli_with_input(&arguments, answers).ok();
        said.has(if is_imported { "imported=4" } else { "`termkeep import claude-code`" });
        assert_eq!(sandbox.cli(&["resume"]).ok().text.contains("Mend the parser"), is_imported);
    }
}

#[test]
fn every_command_of_the_skill_works() {
    let mut sandbox = repository();
    crate::own_shell::program(&mut sandbox, "pytest", "echo '1 passed in 0.1s'");
    sandbox.cli(&["run", "pytest"]).ok();
    let skill = include_str!("../../plugin/skills/termkeep/SKILL.md");
    let lines: Vec<&str> = skill.lines().filter(|line| line.starts_with("termkeep ")).collect();
    let stand_in = sandbox.write(sandbox.root.join("repl"), "printf '>>> '; read -r sum; echo $((sum)); cat");
    let script = lines
        .join("\n")
        .replace("trace:12", "trace:1")
        .replace("python3 -q", &format!("bash {}", stand_in.display()));
    let script = format!("termkeep() {{ {BINARY} \"$@\"; }}\n{script}");
    Run::of(sandbox.program("bash").args(["-ec", &script]), b"").ok().has("id=memory:1").has("\n42\n");
}

#[test]
fn a_binary_in_a_package_cache_is_registered_as_a_copy_that_stays() {
    let sandbox = Sandbox::new();
    let cached = sandbox.home.join(".npm/_npx/1f/node_modules/termkeep-linux-x64/termkeep");
    fs::create_dir_all(cached.parent().unwrap()).unwrap();
    Run::of(sandbox.program("cp").arg(BINARY).arg(&cached), b"").ok();
    let from_cache = |args: &[&str]| Run::of(sandbox.program(&cached).args(args), b"").ok();
    let copy = sandbox.data().join("bin/termkeep");

    from_cache(&["setup", "claude-code", "--dry-run"]).has(copy.to_str().unwrap()).lacks("_npx");
    assert!(!copy.exists());
    from_cache(&["setup", "claude-code", "--yes"]).has("outlives the package cache");
    fs::write(&copy, "an older release").unwrap();
    from_cache(&["setup", "claude-code", "--yes"]).has("already set up");

    fs::remove_dir_all(sandbox.home.join(".npm")).unwrap();
    assert_eq!(parsed(&sandbox, ".claude.json")["mcpServers"]["termkeep"]["command"], json!(copy));
    Run::of(sandbox.program(&copy).args(["setup", "claude-code"]), b"").ok().has("already set up");
}

#[test]
fn a_binary_in_a_projects_venv_is_copied_and_one_that_pipx_keeps_is_not() {
    let sandbox = Sandbox::new();
    for (venv, registered) in
        [("app/.venv", ".termkeep/bin/termkeep"), ("venvs/termkeep", "venvs/termkeep/bin")]
    {
        let bin = sandbox.home.join(venv).join("bin");
        fs::create_dir_all(&bin).unwrap();
        fs::write(bin.with_file_name("pyvenv.cfg"), "").unwrap();
        Run::of(sandbox.program("cp").arg(BINARY).arg(&bin), b"").ok();
        let mut setup = sandbox.program(bin.join("termkeep"));
        Run::of(setup.args(["setup", "claude-code", "--dry-run"]), b"").ok().has(registered);
    }
}

#[test]
fn the_plugin_has_the_hooks_of_setup_and_this_version() {
    let sandbox = Sandbox::new();
    sandbox.cli(&["setup", "claude-code", "--yes"]).ok();
    let events = |file: Value| file["hooks"].as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    let plugin = |file: &str| parsed(&sandbox, &format!("{}/plugin/{file}", env!("CARGO_MANIFEST_DIR")));
    assert_eq!(events(plugin("hooks/hooks.json")), events(parsed(&sandbox, ".claude/settings.json")));
    assert_eq!(plugin(".claude-plugin/plugin.json")["version"], env!("CARGO_PKG_VERSION"));
}

#[test]
fn older_registrations_are_noticed_and_get_the_workspace_and_the_users_variables() {
    let sandbox = Sandbox::new().with_env("TF_VAR_stage", "test").with_env("UNRELATED", "1");
    let binary = fs::canonicalize(BINARY).unwrap();
    let server = json!({"termkeep": {"command": binary, "args": ["mcp"], "env": {"MINE": "1"}}});
    let security = json!({"environmentVariableRedaction": {"allowed": ["SSH_AUTH_SOCK"]}});
    sandbox.write(sandbox.home.join(".cursor/mcp.json"), json!({"mcpServers": server}).to_string());
    let gemini = json!({"mcpServers": server, "security": security});
    sandbox.write(sandbox.home.join(".gemini/settings.json"), gemini.to_string());
    let codex = format!(
        "[mcp_servers.termkeep]\ncommand = {binary:?}\nargs = ['mcp']\nenv_vars = ['MINE', {{ name = 'PGHOST' }}]\n"
    );
    sandbox.write(sandbox.home.join(".codex/config.toml"), codex);
    let outdated = || sandbox.cli(&["doctor"]).ok().text.matches("not as this binary would").count();
    assert_eq!(outdated(), 3);

    setup(&sandbox, &["--yes"]).ok();
    assert_eq!(outdated(), 0);
    assert_eq!(
        parsed(&sandbox, ".cursor/mcp.json")["mcpServers"]["termkeep"]["env"],
        json!({"MINE": "1", "TERMKEEP_WORKSPACE": "${workspaceFolder}"})
    );
    let codex: Value = toml::from_str(&sandbox.read(sandbox.home.join(".codex/config.toml"))).unwrap();
    let named = codex["mcp_servers"]["termkeep"]["env_vars"].to_string();
    let count = |name: &str| named.matches(&format!("\"{name}\"")).count();
    for name in
        ["MINE", "PGHOST", "KUBECONFIG", "AWS_PROFILE", "https_proxy", "SSL_CERT_FILE", "TF_VAR_stage"]
    {
        assert_eq!(count(name), 1, "{name} in {named}");
    }
    assert_eq!(count("UNRELATED"), 0);

    let gemini = || parsed(&sandbox, ".gemini/settings.json")["security"].take();
    assert!(gemini().to_string().contains("GOOGLE_CLOUD_PROJECT"));
    setup(&sandbox, &["--yes", "--undo"]).ok();
    assert_eq!(gemini(), security);
}
