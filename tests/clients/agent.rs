//! Each real client: how it is pointed at the model and run without a person, and what its tools are called.

use std::path::{Path, PathBuf};

use crate::model::{SUBTASK, Step};
use crate::support::{Sandbox, Value, json};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Agent {
    ClaudeCode,
    Codex,
    OpenCode1,
    OpenCode2,
    Gemini,
    Copilot,
}

use Agent::*;

impl Agent {
    /// As termkeep calls it.
    pub fn name(self) -> &'static str {
        match self {
            ClaudeCode => "claude-code",
            Codex => "codex",
            OpenCode1 | OpenCode2 => "opencode",
            Gemini => "gemini",
            Copilot => "copilot",
        }
    }

    pub fn program(self) -> PathBuf {
        let folder = if matches!(self, OpenCode2 | Copilot) { "second" } else { "first" };
        let name = if self == ClaudeCode { "claude" } else { self.name() };
        let path = format!("tests/clients/npm/{folder}/node_modules/.bin/{name}");
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
        assert!(
            path.exists(),
            "install the clients: npm install --no-save --prefix tests/clients/npm/{folder}"
        );
        path
    }

    /// Writes what it needs to use the model at `url`, and nothing else on the network.
    pub fn configure(self, sandbox: &Sandbox, url: &str) {
        let (file, text) = match self {
            ClaudeCode | Copilot => return,
            Codex => (
                ".codex/config.toml",
                format!(
                    "model_provider = 'mock'\ncheck_for_update_on_startup = false\nanalytics.enabled = false\n\
                     feedback.enabled = false\nfeatures.plugins = false\nfeatures.apps = false\n\
                     sandbox_workspace_write.exclude_slash_tmp = true\nmodel_auto_compact_token_limit = 50000\n\
                     [model_providers.mock]\nname = 'mock'\nbase_url = '{url}/v1'\nenv_key = 'MOCK_KEY'\n\
                     wire_api = 'responses'\nrequest_max_retries = 0\nstream_max_retries = 0\n"
                ),
            ),
            OpenCode1 | OpenCode2 => {
                let provider = json!({
                    "npm": "@ai-sdk/openai-compatible",
                    "options": {"baseURL": format!("{url}/v1"), "apiKey": "dummy"},
                    "models": {"m1": {"limit": {"context": 200_000, "output": 8000}}},
                });
                (
                    ".config/opencode/opencode.json",
                    json!({"model": "mock/m1", "provider": {"mock": provider}}).to_string(),
                )
            }
            Gemini => {
                let settings = json!({
                    "security": {"auth": {"selectedType": "gemini-api-key"}},
                    "privacy": {"usageStatisticsEnabled": false},
                });
                (".gemini/settings.json", settings.to_string())
            }
        };
        sandbox.write(sandbox.home.join(file), text);
    }

    pub fn environment(self, url: &str) -> Vec<(String, String)> {
        let pairs = match self {
            ClaudeCode => {
                "ANTHROPIC_BASE_URL=URL ANTHROPIC_API_KEY=dummy CLAUDE_CODE_MAX_RETRIES=0 DISABLE_AUTOUPDATER=1 \
                 DISABLE_TELEMETRY=1 DISABLE_ERROR_REPORTING=1 CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"
            }
            Codex => "MOCK_KEY=dummy",
            OpenCode1 | OpenCode2 => {
                "OPENCODE_DISABLE_AUTOUPDATE=1 OPENCODE_DISABLE_MODELS_FETCH=1 OPENCODE_DISABLE_LSP_DOWNLOAD=1 \
                 OPENCODE_DISABLE_DEFAULT_PLUGINS=1 npm_config_offline=true"
            }
            Gemini => "GOOGLE_GEMINI_BASE_URL=URL GEMINI_API_KEY=dummy GEMINI_CLI_TRUST_WORKSPACE=true",
            Copilot => {
                "COPILOT_PROVIDER_BASE_URL=URL/v1 COPILOT_PROVIDER_API_KEY=dummy COPILOT_MODEL=gpt-4.1 \
                 COPILOT_OFFLINE=true COPILOT_AUTO_UPDATE=false"
            }
        };
        let pair =
            |pair: &str| pair.split_once('=').map(|(name, value)| (name.into(), value.replace("URL", url)));
        let mut pairs: Vec<(String, String)> = pairs.split_whitespace().filter_map(pair).collect();
        // It unpacks itself there, which is slow.
        let cache = concat!(env!("CARGO_TARGET_TMPDIR"), "/copilot");
        pairs.extend((self == Copilot).then(|| ("XDG_CACHE_HOME".into(), cache.into())));
        pairs
    }

    /// The prompt follows them. They approve its own tools, and none of termkeep's.
    pub fn arguments(self) -> &'static str {
        match self {
            ClaudeCode => "--allowedTools Bash,Edit,Write,Agent,EnterWorktree -p",
            Codex => "exec -s workspace-write",
            OpenCode1 => "run",
            OpenCode2 => "run --standalone",
            Gemini => "-m gemini-2.5-pro --approval-mode auto_edit --allowed-tools run_shell_command -p",
            Copilot => "--allow-tool shell --allow-tool write -p",
        }
    }

    /// A command in its own shell.
    pub fn shell(self, command: &str) -> Step {
        let described = json!({"command": command, "description": "Run it"});
        match self {
            ClaudeCode => Step::Call("Bash", described),
            Codex => script(&format!("text(await tools.exec_command({}));", json!({"cmd": command}))),
            OpenCode1 | Copilot => Step::Call("bash", described),
            OpenCode2 => Step::Call("shell", json!({"command": command})),
            Gemini => Step::Call("run_shell_command", described),
        }
    }

    /// Replaces a whole line of a file.
    pub fn edit(self, path: &Path, old: &str, new: &str) -> Vec<Step> {
        let claudes = json!({"file_path": path, "old_string": old, "new_string": new});
        match self {
            ClaudeCode => vec![Step::Call("Read", json!({"file_path": path})), Step::Call("Edit", claudes)],
            Codex => {
                let path = path.display();
                let patch =
                    format!("*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch\n");
                vec![script(&format!("text(await tools.apply_patch({}));", json!(patch)))]
            }
            OpenCode1 => {
                vec![Step::Call("edit", json!({"filePath": path, "oldString": old, "newString": new}))]
            }
            OpenCode2 => vec![Step::Call("edit", json!({"path": path, "oldString": old, "newString": new}))],
            Gemini => {
                let mut input = claudes;
                input["instruction"] = "Replace the line".into();
                vec![Step::Call("replace", input)]
            }
            Copilot => vec![Step::Call("edit", json!({"path": path, "old_str": old, "new_str": new}))],
        }
    }

    /// A call to one of termkeep's tools.
    pub fn termkeep(self, tool: &str, input: Value) -> Step {
        let named = |prefix: &str| Step::Call(format!("{prefix}{tool}").leak(), input.clone());
        match self {
            ClaudeCode => named("mcp__termkeep__"),
            Codex => script(&format!("text((await tools.mcp__termkeep__{tool}({input})).content[0].text);")),
            OpenCode1 => named("termkeep_"),
            OpenCode2 => {
                Step::Call("execute", json!({"code": format!("return await tools.termkeep.{tool}({input})")}))
            }
            Gemini => named("mcp_termkeep_"),
            Copilot => named("termkeep-"),
        }
    }

    /// A subagent's last step.
    pub fn report(self, text: &'static str) -> Step {
        if self == Gemini {
            Step::Call("complete_task", json!({"result": {"response": text}}))
        } else {
            Step::Say(text)
        }
    }

    /// Starts a subagent, and waits for it.
    pub fn delegate(self, task: &str) -> Vec<Step> {
        let prompt = format!("{SUBTASK} {task}");
        let call = |tool, key: &str, value: Value| {
            vec![Step::Call(tool, json!({"description": "Look into it", "prompt": prompt, key: value}))]
        };
        match self {
            ClaudeCode => call("Agent", "run_in_background", false.into()),
            Codex => vec![
                Step::Call("collaboration.spawn_agent", json!({"task_name": "look", "message": prompt})),
                Step::Call("collaboration.wait_agent", json!({})),
            ],
            OpenCode1 => call("task", "subagent_type", "general".into()),
            OpenCode2 => call("subagent", "agent", "general".into()),
            Gemini => vec![Step::Call("invoke_agent", json!({"agent_name": "generalist", "prompt": prompt}))],
            Copilot => {
                let input = json!({"description": "Look into it", "prompt": prompt, "agent_type": "general-purpose", "name": "look"});
                vec![Step::Call("task", input)]
            }
        }
    }
}

/// For Codex's code mode.
pub fn script(source: &str) -> Step {
    Step::Call("exec", source.into())
}
