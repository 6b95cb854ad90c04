//! The start-up scripts that give a shell its prompt marks, on top of the user's own files.

use std::fs;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::{Context, Result};

use super::login::terminals_log_in;
use super::{
    EXPORTS_PIPE, FUNCTIONS_FILE, GO_ON_PIPE, NO_TMUX, SCRIPT_DIR, logs_in, settings, skips_rc, traps,
};
use crate::files;
use crate::recording::ShellKind;
use crate::session::protocol::Launch;
use crate::shell_line::{join, quote};

/// Holds commands that the script runs after the user's files.
pub const RESTORE_VARIABLE: &str = "TERMKEEP_RESTORE";

/// Makes the shell that `launch` starts send prompt marks. An agent's shell gets its settings too.
pub fn add_marks(kind: ShellKind, launch: &mut Launch) -> Result<()> {
    let text = |path: &Path| path.to_str().map(String::from).context("the data folder's path is not UTF-8");
    let (template, name) = match kind {
        ShellKind::Bash => (include_str!("marks.bash"), "bashrc"),
        ShellKind::Zsh => (include_str!("marks.zsh"), ".zshenv"),
        ShellKind::Fish => (include_str!("marks.fish"), "marks.fish"),
    };
    let dir = text(&launch.dir.join(SCRIPT_DIR))?;
    let file = format!("{dir}/{name}");

    let argv = &launch.argv;
    let user_rc = !argv.iter().any(|flag| skips_rc(flag));
    let asks_login = argv.iter().any(|flag| logs_in(flag));
    let adds_login = terminals_log_in() && user_rc && !asks_login;
    let login = (asks_login || adds_login) && argv.iter().all(|flag| flag != "--noprofile");
    let word = |yes: bool| String::from(if yes { "yes" } else { "no" });
    let script = fill(
        template,
        &[
            ("NONCE", launch.nonce.clone()),
            ("LOGIN", word(login)),
            ("ALSO_RC", word(adds_login)),
            ("AGENT", word(!launch.personal)),
            ("USER_RC", word(user_rc)),
            ("NO_TMUX", NO_TMUX.into()),
            ("SETTINGS", settings()),
            ("DIR", quote(&dir)),
            ("EXPORTS", quote(&text(&launch.dir.join(EXPORTS_PIPE))?)),
            ("FUNCTIONS", quote(&text(&launch.dir.join(FUNCTIONS_FILE))?)),
            ("GO_ON", quote(&text(&launch.dir.join(GO_ON_PIPE))?)),
        ],
    );
    files::create_private_dir(dir.as_ref())?;
    files::append_private(file.as_ref())?.write_all(script.as_bytes())?;
    files::append_private(format!("{dir}/traps").as_ref())?
        .write_all(traps(Some(kind), &launch.nonce).as_bytes())?;

    if login && adds_login {
        launch.argv.push("--login".into());
    }
    let argv = &launch.argv;
    match kind {
        ShellKind::Bash => launch.argv = vec![argv[0].clone(), "--rcfile".into(), file, "-i".into()],
        ShellKind::Zsh => {
            launch.argv.retain(|flag| !skips_rc(flag));
            launch.env.extend(variable(launch, "ZDOTDIR").map(|own| ("TERMKEEP_ZDOTDIR".into(), own)));
            launch.env.push(("ZDOTDIR".into(), dir.clone()));
        }
        ShellKind::Fish => launch.argv.extend(["--init-command".into(), format!("source {}", quote(&file))]),
    }
    if (user_rc || login) && launch.env.iter().all(|(name, _)| name != "TMUX") {
        keep_tmux_out(kind, launch, &dir)?;
    }
    Ok(())
}

/// Replaces each `@NAME@`, and never looks into what it has put in.
fn fill(template: &str, values: &[(&str, String)]) -> String {
    let mut pieces = template.split('@').peekable();
    let mut script = pieces.next().unwrap_or_default().to_owned();
    while let Some(piece) = pieces.next() {
        match values.iter().find(|(name, _)| *name == piece) {
            Some((_, value)) => script.extend([value, pieces.next().unwrap_or_default()]),
            None => script.extend(["@", piece]),
        }
    }
    script
}

fn variable(launch: &Launch, name: &str) -> Option<String> {
    let given = launch.env.iter().rfind(|(known, _)| known == name).map(|(_, value)| value.clone());
    given.or_else(|| {
        launch.base_env.as_ref().map_or_else(|| std::env::var(name).ok(), |base| base.get(name).cloned())
    })
}

/// An rc file that starts tmux would hide the shell, or join the user's own session. Most look at `TMUX`
/// first, so that is set while they are read. For the others, a stand-in is first on the `PATH`.
fn keep_tmux_out(kind: ShellKind, launch: &mut Launch, dir: &str) -> Result<()> {
    launch.env.push(("TMUX".into(), NO_TMUX.into()));
    let Some(path) = variable(launch, "PATH") else { return Ok(()) };
    launch.env.push(("PATH".into(), format!("{dir}:{path}")));

    let mut again = vec![launch.program.to_string_lossy().into_owned()];
    again.extend((kind == ShellKind::Fish).then(|| "--no-config".into()));
    again.extend_from_slice(&launch.argv[1..]);
    let zdotdir = if kind == ShellKind::Zsh { quote(dir) } else { "''".into() };
    let script = fill(include_str!("tmux.sh"), &[("SHELL", join(&again)), ("ZDOTDIR", zdotdir)]);
    let mut file =
        fs::File::options().write(true).create_new(true).mode(0o700).open(format!("{dir}/tmux"))?;
    Ok(file.write_all(script.as_bytes())?)
}
